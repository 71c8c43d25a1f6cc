"""Turn a CSV, TSV, JSON Lines or xlsx file, as people keep them, into a header and rows of text."""

import csv
import io
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from earmark.corpus import json_rows
from earmark.corpus.names import folded, nfc
from earmark.errors import InputError, nearest
from earmark.features.headers import require_content

MAX_BYTES = 256 * 2**20
MAX_ROWS = 2**20
MAX_CELLS = 50_000_000
HEADER_WITHIN = 50
WORKBOOKS = (".xlsx", ".xlsm")
JSON = (".jsonl", ".ndjson", ".json")
UNREAD = (".xls", ".ods", ".numbers", ".parquet", ".arrow", ".feather")

Row = tuple[int, Sequence[str]]


@dataclass(frozen=True)
class Table:
    """A row is its number, as an editor shows it, and its cells. `rows` can be read once."""

    path: Path
    above: list[Row]
    header: list[str]
    rows: Iterator[Row]
    sheet: str | None = None

    def has(self, name: str) -> bool:
        """Whether there is a column `name`, whatever its case and spacing."""
        return folded(name) in map(folded, self.header)

    def column(self, name: str, setting: str) -> int:
        """The position of the column `name`, whatever its case and spacing."""
        found = [at for at, title in enumerate(self.header) if folded(title) == folded(name)]
        if len(found) > 1:
            found = [at for at in found if self.header[at] == name] or found
        if len(found) > 1:
            raise InputError(f"{self.path} has {len(found)} columns named {name!r}. Rename one.")
        if not found:
            raise InputError(
                f"{self.path} has no column {name!r}, which {setting} names. "
                + nearest(name, filter(None, self.header))
            )
        return found[0]


def open_table(path: Path, wanted: Collection[str], encoding: str, sheet: str | None) -> Table:
    """The table whose header is the early row that names the most of the `wanted` columns."""
    keys = {folded(name) for name in wanted}
    try:
        _check_size(path, path.stat().st_size)
        if path.suffix.lower() in WORKBOOKS:
            sheet, at, rows = _workbook(path, keys, sheet)
        elif path.suffix.lower() in UNREAD:
            raise InputError(f"{path}: this format is not read. Save it as .xlsx or as CSV.")
        elif path.suffix.lower() in JSON:
            sheet, at, rows = None, 0, json_rows.read(path, read_text(path, encoding), MAX_CELLS)
        else:
            sheet, (at, rows) = None, _delimited(path, keys, encoding)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check dataset.table.") from error
    top = list(islice(rows, at + 1))
    if not top or not width(top[-1][1]):
        raise InputError(f"{path} is empty. It needs a header, and a row for each clip.")
    header = [nfc(title.strip()) for title in top[-1][1]]
    return Table(path, top[:-1], header, (row for row in rows if width(row[1])), sheet)


def width(cells: Sequence[str]) -> int:
    """How many cells there are, not counting blank ones at the end."""
    count = len(cells)
    while count and not cells[count - 1].strip():
        count -= 1
    return count


def _check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"{path} holds {size / 2**20:,.0f} MiB, and the limit is {MAX_BYTES // 2**20} MiB. "
            "Remove the columns or rows that are not needed."
        )


def _check_rows(path: Path, count: int) -> None:
    if count > MAX_ROWS:
        raise InputError(f"{path} has more than {MAX_ROWS:,} rows, the limit. List fewer clips.")


def _find_header(top: Sequence[Sequence[str]], keys: set[str]) -> tuple[tuple[int, int], int]:
    """How well the best row of `top` serves as a header, and its position.

    Wanted names count first. Failing those, it is the first row as wide as most are: not a title.
    """
    widths = [width(cells) for cells in top]
    if not any(widths):
        return (0, 0), 0
    counts = Counter(filter(None, widths))
    usual = max(counts, key=lambda size: (counts[size], size))
    scores = [
        (len(keys.intersection(map(folded, cells))), min(size, usual))
        for cells, size in zip(top, widths, strict=True)
    ]
    return max(scores), scores.index(max(scores))


def _delimited(path: Path, keys: set[str], encoding: str) -> tuple[int, Iterator[Row]]:
    """The header's position, and every row. The separator is the one that gives the best header."""
    text = read_text(path, encoding)
    declared = re.match(r'"?sep=([^\r\n"])"?\W*?[\r\n]', text, re.IGNORECASE)
    lines = io.StringIO(text, newline="")
    first = list(islice(lines, HEADER_WITHIN))
    found = {}
    for delimiter in declared[1] if declared else ",\t;|":
        top: list[list[str]] = []
        with suppress(csv.Error):  # Reading the rows reports it, with the line.
            top.extend(csv.reader(first, delimiter=delimiter, skipinitialspace=True))
        found[delimiter] = _find_header(top, keys)
    delimiter = max(found, key=lambda candidate: found[candidate][0])
    lines.seek(0)
    return found[delimiter][1], _records(path, lines, delimiter)


def read_text(path: Path, encoding: str) -> str:
    """The text of a table, a list or a label file, within the limits on size and on lines."""
    advice = "Save it as UTF-8, or set dataset.encoding, such as cp1252 or utf-16."
    try:
        _check_size(path, path.stat().st_size)
        data = path.read_bytes()
        if data:
            require_content(data, str(path))
        text = data.decode(encoding)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check its name in the config.") from error
    except LookupError as error:
        raise InputError(f"dataset.encoding: {encoding!r} is not an encoding. {advice}") from error
    except UnicodeError as error:
        raise InputError(f"{path} is not {encoding} text ({error}). {advice}") from error
    if "\0" in text:
        raise InputError(f"{path} is not {encoding} text (it holds NUL bytes). {advice}")
    _check_rows(path, max(text.count("\n"), text.count("\r")))
    return text.removeprefix("\ufeff").removesuffix("\x1a")


def numbered_lines(text: str) -> list[tuple[int, str]]:
    """The lines that are not blank, with the numbers that an editor shows."""
    lines = enumerate(io.StringIO(text, newline=None), 1)
    return [(number, line.rstrip("\n")) for number, line in lines if line.strip(" \t,;\xa0\n")]


def _records(path: Path, lines: Iterable[str], delimiter: str) -> Iterator[Row]:
    # Strict, because otherwise one stray quote swallows every later row without a word.
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    number = 1
    try:
        for cells in reader:
            yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path} row {number} cannot be read ({error}). A cell that opens with a quote must "
            'end with one, and a quote inside it is written "".'
        ) from error


def _workbook(path: Path, keys: set[str], sheet: str | None) -> tuple[str, int, Iterator[Row]]:
    """The sheet that holds the table, its header's position, and every row."""
    import fastexcel

    try:
        _check_extent(path)
        book = fastexcel.read_excel(path)
        if sheet is not None and sheet not in book.sheet_names:
            raise InputError(
                f"{path} has no sheet {sheet!r}, which dataset.sheet names. "
                + nearest(sheet, book.sheet_names)
            )
        frames = {
            name: book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            .to_polars()
            .fill_null("")
            for name in (book.sheet_names if sheet is None else [sheet])
        }
    except (zipfile.BadZipFile, zlib.error, fastexcel.FastExcelError) as error:
        raise InputError(
            f"{path} is not a readable workbook ({str(error).splitlines()[0]}). "
            "Save it again as .xlsx, with no password, or as CSV."
        ) from error
    found = {
        name: _find_header(frame.head(HEADER_WITHIN).rows(), keys) for name, frame in frames.items()
    }
    fit = {name: (named, size > 0) for name, ((named, size), _) in found.items()}
    best, *rivals = (name for name in fit if fit[name] == max(fit.values()))
    if rivals and fit[best][1]:
        raise InputError(
            f"{path}: the sheets {', '.join(map(repr, [best, *rivals]))} could each be the "
            "table. Set dataset.sheet to one."
        )
    return best, found[best][1], enumerate(frames[best].iter_rows(), 1)


def _check_extent(path: Path) -> None:
    """Refuse from the headers. A sheet is loaded as a full rectangle, however empty it is."""
    with zipfile.ZipFile(path) as archive:
        _check_size(path, sum(member.file_size for member in archive.infolist()))
        for name in archive.namelist():
            with archive.open(name) as member:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', member.read(4096))
            if corner:
                columns = sum((letter - 64) * 26**at for at, letter in enumerate(corner[1][::-1]))
                if columns * int(corner[2]) > MAX_CELLS:
                    raise InputError(
                        f"{path} has a sheet that reaches cell {(corner[1] + corner[2]).decode()}, "
                        f"and the limit is {MAX_CELLS:,} cells. Delete stray cells, or save as CSV."
                    )
