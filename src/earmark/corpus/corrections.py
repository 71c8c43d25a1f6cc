"""Reviewed changes to a dataset, laid over it so that its own files stay as they were delivered."""

import csv
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from earmark import tsv
from earmark.corpus.clips import Listing
from earmark.corpus.names import folded, nfc
from earmark.corpus.table import open_table
from earmark.errors import InputError, bullets, nearest

COLUMNS = ["id", "action", "label"]
_ACTIONS = "drop", "keep", "relabel", "undo"
Corrections = Mapping[str, str | None]
"""By clip id: the new label, or None to drop the clip."""


def dump(corrections: Corrections) -> bytes:
    rows = ([name, "relabel" if to else "drop", to] for name, to in sorted(corrections.items()))
    return b"# earmark corrections 1\n" + tsv.dump_cells(COLUMNS, rows)


def load(path: Path) -> dict[str, str | None]:
    if not path.exists():
        return {}
    try:
        version, header, *rows = filter(None, tsv.load_cells(path.read_bytes()))
        if version != ["# earmark corrections 1"] or header != COLUMNS:
            raise ValueError
        return {name: {"relabel": to, "drop": None}[action] for name, action, to in rows}
    except (ValueError, KeyError, csv.Error):
        raise InputError(
            f"{path} is not as `earmark repair` wrote it. Restore it, or delete it and start over."
        ) from None


def apply(listing: Listing, corrections: Corrections) -> None:
    if corrections:
        labelled = ((clip, corrections.get(clip.id, clip.label)) for clip in listing.clips)
        listing.clips = [replace(clip, label=label) for clip, label in labelled if label]
        listing.notes.append(
            f"Corrections from `earmark repair` apply to {len(corrections):,} clips."
        )


def review(path: Path, listing: Listing, earlier: Corrections) -> dict[str, str | None]:
    """`earlier` with a reviewer's decisions, from a table however a spreadsheet saved it."""
    try:
        table = open_table(path, ("id", "action", "suggested"), "utf-8", None)
    except InputError as error:  # The dataset's settings do not apply to this table.
        raise InputError(
            re.sub(", or set dataset.encoding.*", ", or as xlsx.", str(error))
        ) from None
    header = [folded(name) for name in table.header]
    if missing := [name for name in ("id", "action") if name not in header]:
        raise InputError(f"{path} has no '{missing[0]}' column. Start from audit/suspects.tsv.")
    delivered = {clip.id: clip.label for clip in listing.clips}
    classes = {folded(label): label for label in delivered.values()}
    decided: dict[str, str | None] = {}
    problems = []
    for number, cells in table.rows:
        row = {
            name: tsv.text_of(nfc(cell.strip())) for name, cell in zip(header, cells, strict=False)
        }
        name, action = row.get("id", "").replace("\\", "/"), folded(row.get("action", ""))
        label, where = row.get("suggested", ""), f"Row {number}"
        was = {folded(each) for each in (delivered.get(name), earlier.get(name), label) if each}
        if name in delivered and row.get("label") and folded(row["label"]) not in was:
            problems.append(
                f"{where}: {name} is not labelled {row['label']!r}. For that label, write it "
                "under `suggested`, with `relabel` as the action."
            )
        if action in ("", "keep"):
            continue
        if action not in _ACTIONS:
            problems.append(f"{where}: {action!r} is no action. {nearest(action, _ACTIONS)}")
        elif name not in delivered:
            problems.append(f"{where}: {name!r} is no clip of this dataset. Use its id.")
        elif action == "relabel" and folded(label) not in classes:
            hint = nearest(label, classes.values())
            problems.append(f"{where}: the suggested label {label!r} is no class. {hint}")
        else:
            to = {"drop": None, "undo": delivered[name], "relabel": classes.get(folded(label))}
            if decided.setdefault(name, to[action]) != to[action]:
                problems.append(f"{where}: an earlier row decides otherwise for {name}. Keep one.")
    if problems:
        raise InputError(f"{path} was not applied:\n{bullets(problems)}")
    return {
        name: to for name, to in {**earlier, **decided}.items() if to != delivered.get(name, to)
    }
