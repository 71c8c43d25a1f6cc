"""Audacity's label tracks: for each recording, a text file of start, end and label."""

import csv
import re

from earmark import settings
from earmark.corpus import times
from earmark.corpus.clips import Listing
from earmark.corpus.contents import Contents, RowError
from earmark.corpus.guess import ENDS, STARTS
from earmark.corpus.names import bare
from earmark.corpus.rows import ClipMaker, tables_named
from earmark.corpus.search import Fields, Search
from earmark.corpus.split_names import SplitNames
from earmark.corpus.table import numbered_lines, read_text, width

_SUFFIXES = (".txt", ".lab", ".tsv", ".csv")
_TIME = r'\s*"?[+-]?\.?\d[\d.,:]*([eE][+-]?\d+)?\s*"?'
_TWO_TIMES = re.compile(rf"{_TIME}[\s;,]{_TIME}")


def recognise(search: Search) -> Fields | None:
    """Text files whose lines start with two times, if one is named after a recording."""
    contents = search.contents
    tracks = [name for name in search.candidates if _holds_times(name, contents)]
    if not any(map(contents.namesake, tracks)):
        return None
    search.unused -= {name for name in search.candidates if _is_track(name, contents)}
    return {"kind": "audacity", **({"table": search.named} if search.named else {})}


def read(dataset: settings.Dataset, splits: SplitNames, contents: Contents) -> Listing:
    """The tracks that dataset.table names, or else all that are found."""
    listing, make = Listing(), ClipMaker(contents)
    if dataset.table:
        tracks = list(tables_named(dataset.table, contents))
    else:
        others = contents.on_disk.keys() - {name for _, name in dataset.lists}
        tracks = [name for name in sorted(others) if _is_track(name, contents)]
    for track in tracks:
        rows = _rows(read_text(contents.path(track), dataset.encoding))
        try:
            recording = contents.recording_of(track)
        except RowError as error:
            listing.problems.append(f"{track}: {error}")
            continue
        if not rows:
            listing.eventless.append(make(recording, None, {"label": ""}, track))
        clock = times.Times(cell for _, cells in rows for cell in cells[:2])
        for number, cells in rows:
            place = f"{track} row {number}"
            try:
                if not 2 <= width(cells) <= 3:
                    raise RowError(
                        f"it has {width(cells)} of the 3 cells start, end and label. Put a tab "
                        "between those, and nothing else on the line."
                    )
                span = times.span(clock.seconds(cells[0]), clock.seconds(cells[1]), points=True)
                row = {"label": "".join(cells[2:3])}
                listing.clips.append(make.labelled(recording, span, row, place))
            except RowError as error:
                listing.problems.append(f"{place}: {error}")
    return listing


def _holds_times(name: str, contents: Contents) -> bool:
    if not name.lower().endswith(_SUFFIXES):
        return False
    lines = [line for _, line in numbered_lines(contents.head(name))[:20]]
    timed = [bool(_TWO_TIMES.match(line[:80])) for line in lines if not line.startswith("\\")]
    # Most lines count where the first is damaged, unless the file may be a table with a header.
    titled = any(bare(cell) in STARTS for line in lines for cell in _cells(line)[:3])
    plain = name.lower().endswith((".txt", ".lab")) and not titled
    return any(timed[:1]) or (plain and 2 * sum(timed) > len(timed))


def _is_track(name: str, contents: Contents) -> bool:
    """A .txt file that is named after a recording counts even if it is empty or damaged."""
    if contents.namesake(name):
        return name.lower().endswith(".txt") or _holds_times(name, contents)
    return name.lower().endswith((".txt", ".lab")) and _holds_times(name, contents)


def _rows(text: str) -> list[tuple[int, list[str]]]:
    """Each label's cells. A line that starts with a backslash gives the band of the one before."""
    rows = [(number, _cells(line)) for number, line in numbered_lines(text)]
    return [
        (number, cells)
        for number, cells in rows
        if width(cells) and not cells[0].strip().startswith("\\") and not _is_header(cells)
    ]


def _is_header(cells: list[str]) -> bool:
    return len(cells) > 1 and bare(cells[0]) in STARTS and bare(cells[1]) in ENDS


def _cells(line: str) -> list[str]:
    """Audacity writes tabs, and quotes nothing. Spreadsheets and editors write the rest."""
    line = line.strip()
    if "\t" in line:
        return [_unquoted(cell) for cell in re.split(r"\t+", line)]
    spaced = line.split(None, 2)
    if len(spaced) > 1 and all(re.fullmatch(r"[+-]?[\d.,:]*\d", cell) for cell in spaced[:2]):
        return spaced
    delimiter = ";" if re.match(r"[^;a-z]*;|[^;,]*;", line, re.IGNORECASE) else ","
    try:
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        return [line]


def _unquoted(cell: str) -> str:
    quoted = re.fullmatch(r'\s*"((?:[^"]|"")*)"\s*', cell)
    return quoted[1].replace('""', '"') if quoted else cell
