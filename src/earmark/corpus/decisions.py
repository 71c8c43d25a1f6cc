"""A reviewer's decisions, from a table however a spreadsheet saved it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from earmark import tsv
from earmark.corpus.clips import Clip, Listing
from earmark.corpus.contents import RowError
from earmark.corpus.names import folded, nfc
from earmark.corpus.table import open_table
from earmark.errors import InputError, bullets, nearest

_ACTIONS = "drop", "keep", "relabel", "undo"
_COLUMNS = "id", "action", "suggested", "label", "delivered_label", "audio_sha256"
_NUMBER = re.compile(r"[+-]?[0-9]+(\.[0-9]+)?")


class Decision(NamedTuple):
    """The last two say what the reviewer was shown, and are "" where the table does not."""

    row: int
    clip: Clip
    label: str | None  # None drops the clip, and its delivered label undoes a repair
    delivered_label: str
    audio_sha256: str


class _Classes:
    """The dataset's labels, by name or by what a spreadsheet makes of a name: 7.0 for 007."""

    def __init__(self, labels: Iterable[str]) -> None:
        self.labels = set(labels)
        self._alike = defaultdict(list)
        for label in self.labels:
            self._alike[self._key(label)].append(label)

    def find(self, cell: str) -> str | None:
        """The one class that the cell can mean."""
        alike = [cell] if cell in self.labels else self._alike.get(self._key(cell), [])
        return alike[0] if len(alike) == 1 else None

    @staticmethod
    def _key(text: str) -> str:
        return tsv.decimal_text(text) if _NUMBER.fullmatch(text) else folded(text)


def read(path: Path, listing: Listing, repaired: Mapping[str, str | None]) -> list[Decision]:
    """The rows that ask for a change. Any fault in any row raises, so that none is applied.

    `listing` is as delivered, and `repaired` has the labels that earlier repairs gave, by id.
    """
    clips = {clip.id: clip for clip in listing.clips}
    classes = _Classes(clip.label for clip in listing.clips)
    decided: dict[str, Decision] = {}
    problems = []
    for number, cells in _rows(path):
        row = {name: tsv.text_of(cell.strip()) for name, cell in cells.items()}
        # A file's name may really hold a backslash, or begin with a space.
        spellings = tsv.text_of(cells["id"]), row["id"], row["id"].replace("\\", "/")
        clip = next((clips[name] for name in spellings if name in clips), None)
        try:
            if clip and row["label"]:
                _check_label(row, clip, repaired.get(clip.id), classes)
            if decision := _decision(number, row, clip, classes):
                name = decision.clip.id
                if decided.setdefault(name, decision).label != decision.label:
                    raise RowError(f"an earlier row decides otherwise for {name}. Keep one.")
        except RowError as error:
            problems.append(f"Row {number}: {error}")
    if problems:
        raise InputError(f"{path} was not applied:\n{bullets(problems)}")
    return list(decided.values())


def _rows(path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row's number and its cells by column, with "" for a column that the table lacks."""
    try:
        table = open_table(path, _COLUMNS[:3], "utf-8", None)
    except InputError as error:  # The dataset's settings do not apply to this table.
        message = re.sub(", or set dataset.encoding.*", ", or as xlsx.", str(error))
        message = message.replace("Check dataset.table", "Check its name")
        raise InputError(message.replace("Set dataset.sheet to one", "Keep one")) from None
    if missing := [name for name in _COLUMNS[:2] if not table.has(name)]:
        raise InputError(
            f"{path} has no '{missing[0]}' column. "
            "Start from the review page's download, or from audit/suspects.tsv."
        )
    places = {name: table.column(name, "") for name in _COLUMNS if table.has(name)}
    for number, cells in [*table.above, *table.rows]:
        found = {name: nfc(cells[at]) for name, at in places.items() if at < len(cells)}
        row, above = dict.fromkeys(_COLUMNS, "") | found, number <= len(table.above)
        # Sorting can move rows above the header, and joining two tables repeats it.
        if folded(row["action"]) in _ACTIONS or not (above or folded(row["action"]) == "action"):
            yield number, row


def _check_label(row: Mapping[str, str], clip: Clip, repaired: str | None, known: _Classes) -> None:
    """An edit to the `label` column changes nothing, which its author must be told."""
    expected = {clip.label, repaired, known.find(row["suggested"])} - {None}
    if (known.find(row["label"]) or row["label"]) not in expected:
        raise RowError(
            f"{clip.id} is not labelled {row['label']!r}. For that label, write it "
            "under `suggested`, with `relabel` as the action."
        )


def _decision(
    number: int, row: Mapping[str, str], clip: Clip | None, classes: _Classes
) -> Decision | None:
    action, suggested = folded(row["action"]), classes.find(row["suggested"])
    if action in ("", "keep"):
        return None
    if action not in _ACTIONS:
        raise RowError(f"{action!r} is no action. {nearest(action, _ACTIONS)}")
    if clip is None:
        raise RowError(f"{row['id']!r} is no clip of this dataset. Use its id.")
    if action == "relabel" and suggested is None:
        hint = nearest(row["suggested"], classes.labels)
        raise RowError(f"the suggested label {row['suggested']!r} is no class. {hint}")
    label = {"drop": None, "undo": clip.label, "relabel": suggested}[action]
    delivered = classes.find(row["delivered_label"]) or ""
    return Decision(number, clip, label, delivered, row["audio_sha256"].lower())
