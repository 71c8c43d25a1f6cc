"""The rows of an annotation table: their cells by role, and their faults by row number."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from earmark.corpus.clips import Clip, Listing
from earmark.corpus.contents import Contents, IgnoredError, RowError
from earmark.corpus.names import nfc, unprintable
from earmark.corpus.split_names import SplitNames
from earmark.corpus.table import Row, Table, width
from earmark.corpus.wildcards import Pattern, has_fields
from earmark.errors import InputError
from earmark.features.recording import Span

_WHOLE_NUMBER = re.compile(r"(-?[0-9]+)\.0+")


def cell_text(cell: str) -> str:
    """A cell's meaning. A workbook's 3 and a data frame's 3.0 are the same label or fold."""
    text = cell.strip()
    whole = "." in text and _WHOLE_NUMBER.fullmatch(text)
    return whole[1] if whole else nfc(text)


def tables_named(setting: str, contents: Contents) -> dict[str, dict[str, str]]:
    """The files that dataset.table names, each with the fields of its path."""
    if not has_fields(setting) or contents.path(setting).exists():
        return {setting: {}}
    pattern = Pattern(setting, "dataset.table")
    found = {name: fields for name in sorted(contents.on_disk) if (fields := pattern.match(name))}
    if not found:
        raise InputError(f"No file in {contents.folder} fits {setting!r}. Check dataset.table.")
    return found


class Cells:
    """Picks a row's cells by role. `names` gives each role's column, if it has one.

    A field of the table's own path stands in for a column that the table lacks.
    """

    def __init__(
        self, table: Table, names: Mapping[str, str | None], fields: Mapping[str, str]
    ) -> None:
        self._fixed, self._places, faults = {}, {}, []
        for role, name in names.items():
            if not name or (name in fields and not table.has(name)):
                self._fixed[role] = fields.get(name or "", "")
                continue
            try:
                self._places[role] = table.column(name, f"dataset.columns.{role.split(':')[0]}")
            except InputError as error:
                faults.append(str(error))
        if faults:
            raise InputError("\n".join(faults))

    def __call__(self, cells: Sequence[str]) -> dict[str, str]:
        size = len(cells)
        found = {role: cells[at] if at < size else "" for role, at in self._places.items()}
        return found | self._fixed


def each_row(
    table: Table,
    rows: Iterable[Row],
    name: str,
    listing: Listing,
    take: Callable[[Sequence[str], str], None],
) -> None:
    """Call `take` with each row's cells and place. Its RowErrors become the listing's problems."""
    size = width(table.header)
    for number, cells in rows:
        place = f"{name} row {number}"
        try:
            if len(cells) > len(table.header) and width(cells) > size:
                raise RowError(
                    f"it has {width(cells)} cells and the header has {size}. "
                    "Put quotes around a cell that holds the separator."
                )
            take(cells, place)
        except IgnoredError:
            continue
        except RowError as error:
            # Tables that were joined end to end repeat their header.
            if [nfc(cell.strip()) for cell in cells] != table.header:
                listing.problems.append(f"{place}: {error}")


def above_header(name: str, number: int, clip: str) -> str:
    """The problem of a row that sorting has moved above the header."""
    return f"{name} row {number}: {clip!r} is above the header. Move the header to the top."


@dataclass(frozen=True)
class ClipMaker:
    """Makes a checked clip from a row's `label`, `group` and `split` cells."""

    contents: Contents
    splits: SplitNames | None = None  # set if every row must have a split

    def __call__(self, name: str, span: Span | None, row: Mapping[str, str], place: str) -> Clip:
        label, group = cell_text(row["label"]), cell_text(row.get("group", ""))
        if unprintable(label + group):
            raise RowError(
                f"{label if unprintable(label) else group!r} holds a tab, a line break or "
                "another control character. Remove it."
            )
        value = cell_text(row.get("split", ""))
        split = self.splits.of_value(value) if self.splits else ""
        if self.splits and not split:
            raise RowError(
                f"the split {value!r} is not known. Write train, val or test, or list the value "
                "under split.values."
            )
        file = self.contents.on_disk[name]
        return Clip(f"{name}{span or ''}", file, label, group, split, span, place)

    def labelled(self, name: str, span: Span | None, row: Mapping[str, str], place: str) -> Clip:
        """As a call does, but a blank label is a fault."""
        clip = self(name, span, row, place)
        if not clip.label:
            raise RowError(f"{clip.id!r} has no label. Give it one or remove the row.")
        return clip
