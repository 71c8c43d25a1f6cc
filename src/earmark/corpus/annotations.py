"""Clips from an annotation table: each row checked, and matched with its file on disk."""

import posixpath
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from earmark import settings
from earmark.corpus.clips import Clip, Listing
from earmark.corpus.names import folded, nfc, unprintable
from earmark.corpus.table import Table, open_table, width
from earmark.corpus.walk import is_litter
from earmark.errors import InputError

_WHOLE_NUMBER = re.compile(r"(-?[0-9]+)\.0+")
_FIELD = re.compile(r"\{([^{}]+)\}")


class RowError(Exception):
    """What is wrong with one row, and the next step."""


class Locator:
    """Turns a path as a table spells it into a clip's id."""

    def __init__(self, folder: Path, on_disk: Mapping[str, str]) -> None:
        self.on_disk = on_disk
        self.roots = [
            nfc(posixpath.normpath(root.as_posix())).rstrip("/") + "/"
            for root in (folder.absolute(), folder.resolve())
        ]

    def normal(self, written: str) -> str:
        """The path in POSIX form, and relative to the dataset folder if it lies inside it."""
        path = posixpath.normpath(written.replace("\\", "/"))
        return next((path.removeprefix(root) for root in self.roots if path.startswith(root)), path)

    def find(self, written: str) -> str:
        if written in self.on_disk:
            return written
        path = self.normal(written)
        if path in self.on_disk:
            return path
        if re.match(r"/|\.\.(/|$)|[A-Za-z]:/", path):
            raise RowError(
                f"{written!r} is outside the dataset folder. Write it relative to dataset.path."
            )
        if path != "." and any(map(is_litter, path.split("/"))):
            raise RowError(
                f"{written!r} is a hidden or system file, and those are not read. "
                "Rename it or remove the row."
            )
        if near := self._alike.get(path.casefold()):
            raise RowError(
                f"{written!r} is missing, but {near!r} exists. "
                "Correct the row, or make dataset.columns.file a template that gives this path."
            )
        raise RowError(f"{written!r} is missing. Restore the file, or correct or remove the row.")

    @cached_property
    def _alike(self) -> dict[str, str]:
        """Files by the usual slips: the wrong case, no extension, or no folder."""
        alike = {}
        for name in self.on_disk:
            for path in (name.casefold().rpartition("/")[2], name.casefold()):
                alike[path] = alike[path.rpartition(".")[0]] = name
        return alike


def cell_text(cell: str) -> str:
    """A cell's meaning. A workbook's 3 and a data frame's 3.0 are the same label or fold."""
    text = cell.strip()
    whole = "." in text and _WHOLE_NUMBER.fullmatch(text)
    return whole[1] if whole else nfc(text)


def read_rows(
    dataset: settings.Dataset,
    values: settings.SplitValues,
    folder: Path,
    on_disk: Mapping[str, str],
) -> Listing:
    """The clips that `dataset.table` lists. `on_disk` maps each file's id to its spelling."""
    columns = dataset.columns
    names = [*_pieces(columns.file)[1::2], columns.label]
    names += filter(None, (columns.group, columns.split))
    table = open_table(folder / str(dataset.table), names, dataset.encoding, dataset.sheet)
    parse = _row_parser(table, columns, split_names(values))
    locator, listing, size = Locator(folder, on_disk), Listing(), width(table.header)
    for number, cells in table.above:
        with suppress(RowError):  # A title names no clip. Sorting a file can bury its header.
            listing.problems.append(
                f"{dataset.table} row {number}: {locator.find(parse(cells)[0])!r} is above the "
                "header. Move the header to the top."
            )
    first_row: dict[str, int] = {}
    for number, cells in table.rows:
        try:
            if len(cells) > len(table.header) and width(cells) > size:
                raise RowError(
                    f"it has {width(cells)} cells and the header has {size}. "
                    "Put quotes around a cell that holds the separator."
                )
            written, label, group, split = parse(cells)
            name = locator.find(written)
            if first_row.setdefault(name, number) != number:
                raise RowError(f"{name!r} is also in row {first_row[name]}. Keep one of the two.")
            listing.clips.append(Clip(name, on_disk[name], label, group, split))
        except RowError as error:
            # Tables that were joined end to end repeat their header.
            if [nfc(cell.strip()) for cell in cells] != table.header:
                listing.problems.append(f"{dataset.table} row {number}: {error}")
    return listing


def split_names(values: settings.SplitValues) -> dict[str, str]:
    """The split that each value of the split column means."""
    meanings: dict[str, str] = {}
    for split, spellings in values:
        for value in spellings:
            if meanings.setdefault(folded(value), split) != split:
                raise InputError(
                    f"split.values has {value!r} under both {meanings[folded(value)]} and "
                    f"{split}. Set both lists, with the value in one of them."
                )
    return meanings


def _pieces(template: str) -> list[str]:
    """Text and column names in turn. With no braces, the whole is one column's name."""
    return _FIELD.split(nfc(template)) if _FIELD.search(template) else ["", template, ""]


def _row_parser(
    table: Table, columns: settings.Columns, splits: Mapping[str, str]
) -> Callable[[Sequence[str]], tuple[str, str, str, str]]:
    """A function from a row's cells to its path as written, label, group and split."""
    pieces = _pieces(columns.file)
    named = [(name, "file") for name in pieces[1::2]]
    named += [(columns.label, "label"), (columns.group or "", "group")]
    named += [(columns.split or "", "split")]
    positions, faults = [], []
    for name, role in named:
        try:
            positions.append(table.column(name, f"dataset.columns.{role}") if name else None)
        except InputError as error:
            faults.append(str(error))
    if faults:
        raise InputError("\n".join(faults))

    def parse(cells: Sequence[str]) -> tuple[str, str, str, str]:
        *fields, label, group, value = (
            cell_text(cells[at]) if at is not None and at < len(cells) else "" for at in positions
        )
        if "" in fields:
            blank = named[fields.index("")][0]
            raise RowError(f"the {blank!r} cell is empty. Fill it in or remove the row.")
        pieces[1::2] = fields
        written = "".join(pieces)
        if unprintable(label + group):
            raise RowError(
                f"{label if unprintable(label) else group!r} holds a tab, a line break or "
                "another control character. Remove it."
            )
        if not label:
            raise RowError(f"{written!r} has no label. Give it one or remove the row.")
        split = splits.get(folded(value), "") if columns.split else ""
        if columns.split and not split:
            raise RowError(
                f"the split {value!r} is not known. Write train, val or test, or list the value "
                "under split.values."
            )
        return written, label, group, split

    return parse
