"""How a cell of a TSV file is spelled, and lists of samples, which are read without Polars."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from typing import Any

Row = dict[str, Any]

# A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first.
_FORMULA = re.compile(r"(?!-[\d.]+$)'*[=+\-@]")


def decimal_text(value: float | str) -> str:
    """The one spelling of a number: 5e-3, 0.005 and 0.0050 are all "0.005"."""
    return format(Decimal(str(value)).normalize() + 0, "f")


def cell(value: Any) -> str:
    """A value's text: numbers to six digits, and never anything that a spreadsheet would run."""
    if isinstance(value, str):
        return f"'{value}" if _FORMULA.match(value) else value
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return decimal_text(f"{round(value, 15):.6g}")
    return "" if value is None else str(value)


def text_of(spelled: str) -> str:
    """A cell without the apostrophe that kept it from being a formula."""
    return spelled[1:] if spelled[:1] == "'" and _FORMULA.match(spelled, 1) else spelled


def dump_cells(columns: Sequence[str], rows: Iterable[Iterable[Any]]) -> bytes:
    """A table of rows that list their cells in the order of `columns`."""
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    writer.writerow(columns)
    writer.writerows(map(cell, row) for row in rows)
    return text.getvalue().encode(errors="backslashreplace")


def dump(rows: Sequence[Mapping[str, Any]], columns: Sequence[str] = ()) -> bytes:
    """A table of rows that give their cells by name."""
    columns = columns or list(rows[0])
    return dump_cells(columns, ([row[name] for name in columns] for row in rows))


def load_cells(data: bytes) -> list[list[str]]:
    """Every line, the header first."""
    rows = csv.reader(io.StringIO(data.decode(), newline=""), delimiter="\t")
    return [list(map(text_of, row)) for row in rows] if b"'" in data else list(rows)


def load(data: bytes) -> list[dict[str, str]]:
    """Each row's cells by name, as text."""
    header, *rows = load_cells(data)
    return [dict(zip(header, row, strict=True)) for row in rows]
