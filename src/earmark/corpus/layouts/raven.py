"""Raven's selection tables: one for each recording, or one over several that names its files."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress

from earmark import settings
from earmark.corpus import guess, times
from earmark.corpus.clips import Clip, Listing
from earmark.corpus.contents import Contents, RowError
from earmark.corpus.names import bare, nfc
from earmark.corpus.rows import Cells, ClipMaker, above_header, each_row, tables_named
from earmark.corpus.search import Fields, Search
from earmark.corpus.segments import OVERRUN
from earmark.corpus.split_names import SplitNames
from earmark.corpus.table import WORKBOOKS, Table, open_table
from earmark.errors import InputError
from earmark.features.recording import Recording

_START, _END, _OFFSET = "Begin Time (s)", "End Time (s)", "File Offset (s)"
_FILES = "Begin Path", "Begin File", "sound.files", "filename", "file"
_HEADER = re.compile(r"(?=.*begintime).*(selection|beginpath|beginfile|fileoffset)")
# What Raven itself fills in. A measurement has its unit in brackets.
_OWN = re.compile(
    r"(selection|view|channel|soundfiles|file(name)?|(begin|end|beg|delta|fileoffset).*)$"
)
_MEASURED = re.compile(r"\((s|k?hz|db[^)]*|u|bits|samples)\)", re.IGNORECASE)


def recognise(search: Search) -> Fields | None:
    """Tables with Raven's name or Raven's header, and the column that holds their labels."""
    contents, hints = search.contents, search.hints
    names = [name for name in search.candidates if _is_selection_table(name, contents)]
    if not names:
        return None
    records, recordings = [], []
    for name in names:
        table = _open(name, contents, hints.encoding, hints.sheet)
        file = _title(table, *_FILES)
        own = [t for t in table.header if _OWN.match(bare(t)) or _MEASURED.search(t)]
        for record in guess.records(table):
            recordings.append(record[file] if file else name)
            records.append({t: v for t, v in record.items() if t not in own or t == hints.label})
    search.unused -= set(names)
    rows = guess.Rows(names[0], records, recordings, search)
    fields = {"kind": "raven", "columns": rows.meanings(taken=(), segments=True)}
    return fields | ({"table": search.named} if search.named else {})


def read(dataset: settings.Dataset, splits: SplitNames, contents: Contents) -> Listing:
    """The tables that dataset.table names, or else all that are found."""
    listing = Listing()
    make = ClipMaker(contents, splits if dataset.columns.split else None)
    if dataset.table:
        tables = tables_named(dataset.table, contents)
    else:
        tables = {n: {} for n in sorted(contents.on_disk) if _is_selection_table(n, contents)}
    for name, fields in tables.items():
        try:
            _read_one(name, fields, dataset, make, listing)
        except RowError as error:
            listing.problems.append(f"{name}: {error}")
        except InputError as error:
            listing.problems.append(str(error))
    return listing


def _is_selection_table(name: str, contents: Contents) -> bool:
    base = name.rpartition("/")[2].lower()
    if not base.endswith((".txt", ".tsv", ".csv", *WORKBOOKS)):
        return False
    if ".selections." in base:
        return True
    return any(_HEADER.match(bare(line)) for line in contents.head(name).splitlines()[:50])


def _open(name: str, contents: Contents, encoding: str, sheet: str | None) -> Table:
    return open_table(contents.path(name), (_START, _END, *_FILES), encoding, sheet)


def _title(table: Table, *titles: str) -> str | None:
    """The first of Raven's `titles` that the table has, even as R spells it: `Begin.Time..s.`"""
    spelled = {bare(title): title for title in table.header}
    return next((spelled[bare(title)] for title in titles if bare(title) in spelled), None)


def _read_one(
    name: str,
    fields: Mapping[str, str],
    dataset: settings.Dataset,
    make: ClipMaker,
    listing: Listing,
) -> None:
    contents, columns = make.contents, dataset.columns
    table = _open(name, contents, dataset.encoding, dataset.sheet)
    rows, file = list(table.rows), _title(table, *_FILES)
    if not rows and not table.above:
        with suppress(RowError):  # An empty table over several files names none of them.
            quiet = contents.recording_of(name)
            listing.eventless.append(Clip(quiet, contents.on_disk[quiet], ""))
        return
    offset = _title(table, _OFFSET) if file else None
    roles = {
        "start": columns.start or _title(table, _START) or _START,
        "end": columns.end or _title(table, _END) or _END,
        "offset": offset,
        "file": file,
        **columns.model_dump(include={"label", "group", "split"}),
    }
    pick = Cells(table, roles, fields)
    clock = times.Times(pick(cells)[role] for _, cells in rows for role in ("start", "end"))
    own = None if file else contents.recording_of(name)
    found: dict[str, Clip] = {}

    def take(cells: Sequence[str], place: str) -> None:
        row = pick(cells)
        span = times.span(clock.seconds(row["start"]), clock.seconds(row["end"]), points=True)
        if offset:  # The other times run on from the start of the first file.
            start = clock.seconds(row["offset"])
            span = times.span(start, start + span.end - span.start, points=True)
        recording = own or contents.closest(nfc(row["file"].strip()), name)
        clip = make.labelled(recording, span, row, place)
        found.setdefault(f"{clip.id} {clip.label}", clip)  # Each view lists the selection again.

    each_row(table, rows, name, listing, take)
    for number, cells in table.above:
        with suppress(RowError):
            clock.seconds(pick(cells)["end"])
            listing.problems.append(above_header(name, number, cells[0]))
    if not offset and _times_run_on(list(found.values()), contents):
        raise RowError(
            f"its times seem to run on from one file to the next. In Raven, add the measurement "
            f"{_OFFSET!r} and save the table again."
        )
    listing.clips += found.values()


def _times_run_on(clips: Sequence[Clip], contents: Contents) -> bool:
    """Whether the files after the first have no selection before the first file's end."""
    starts = defaultdict(list)
    for clip in clips:
        starts[clip.path].append(clip.span.start if clip.span else 0)
    if len(starts) < 2:
        return False
    first, second, *_ = sorted(starts, key=lambda name: min(starts[name]))
    return min(starts[second]) >= Recording(contents.path(first), first).header().seconds - OVERRUN
