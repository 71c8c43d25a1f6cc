"""Annotation tables of clips or of segments: one for all, one a split, or one a recording."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from earmark import settings
from earmark.corpus import guess, paths, times
from earmark.corpus.clips import Listing
from earmark.corpus.contents import WEB_ADDRESS, Contents, RowError
from earmark.corpus.layouts import lists, pattern
from earmark.corpus.names import ARRAYS, AUDIO, folded, some, stem
from earmark.corpus.rows import Cells, ClipMaker, above_header, cell_text, each_row, tables_named
from earmark.corpus.search import TABLES, TEXTS, Fields, Search
from earmark.corpus.split_names import USUAL, SplitNames
from earmark.corpus.table import JSON, open_table
from earmark.errors import InputError

_TRIED_TABLES = 20
_NO_EVENT = ("", "-1", "nan", "na", "none")


def recognise(search: Search) -> Fields | None:
    """The one table, or set of like tables, that names the clips."""
    contents = search.contents
    left = {n for n in search.unused if n.lower().endswith((*TABLES, *JSON, *TEXTS))}
    left = {search.named} if search.named else {n for n in left if not lists.split_of(n, contents)}
    alone = sorted(left, key=lambda name: (name.count("/"), name))[:_TRIED_TABLES]
    usable, questions = {}, []
    for setting in (*islice(_sets(left, contents), _TRIED_TABLES), *alone):
        members = tables_named(setting, contents)
        if members.keys() <= left:
            trial = replace(search, notes=[])
            try:
                if fields := _settings(setting, members, trial):
                    usable[setting] = fields, trial.notes, members
                    left -= members.keys()
            except InputError as error:
                search.why |= dict.fromkeys(members, str(error))
                left -= members.keys()
                questions += [error] if isinstance(error, guess.UnclearError) else []
    if questions and not usable:
        raise questions[0]
    if len(usable) > 1:
        raise InputError(
            f"{contents.folder} has several annotation tables: {some(list(usable))}. Pass the one "
            "to use in place of the folder, or pass --ignore for each of the others."
        )
    for fields, notes, members in usable.values():
        search.notes += notes
        search.unused -= members.keys()
        return fields
    return None


def _sets(names: Collection[str], contents: Contents) -> Iterator[str]:
    """Values of dataset.table that cover several tables: by split, by recording or by folder."""
    alike: dict[tuple[int, str], list[str]] = defaultdict(list)
    for name in sorted(names):
        folder, _, base = name.rpartition("/")
        if recording := contents.namesake(name):
            beside = contents.beside(name, recording)
            top = "" if beside or not folder else name.partition("/")[0] + "/"
            alike[1, f"{top}{{recording}}{base.removeprefix(recording)}"].append(name)
        words = (p if USUAL.of_value(p) else USUAL.word_in(p) for p in stem(name).split("/"))
        if value := next(filter(None, words), None):
            alike[0, name.replace(value, "{split}")].append(value)
        if folder:
            alike[2, f"{{folder}}/{base}"].append(name)
    for (order, setting), members in sorted(alike.items()):
        if len(members) < 2:
            continue
        if order == 0 and len(tables_named(setting, contents)) > len(members):
            setting = setting.replace("{split}", f"{{split,{'|'.join(members)}}}", 1)
        yield setting


def _settings(
    setting: str, members: Mapping[str, Mapping[str, str]], search: Search
) -> Fields | None:
    """The settings that read these tables, or None if they do not name the samples."""
    contents, hints = search.contents, search.hints
    records, for_paths, sheet = [], [], None
    shared: set[str] | None = None
    for name, fields in members.items():
        table = open_table(contents.path(name), guess.KNOWN, hints.encoding, hints.sheet)
        if any(title.lower().endswith(AUDIO + ARRAYS) for title in table.header):
            raise InputError(
                f"{table.path} has no header. Add a first row of names, such as file,label."
            )
        titles = {folded(title) for title in table.header if title}
        if not (shared := titles if shared is None else shared & titles):
            raise InputError(
                f"The files that fit {setting!r}, such as {name!r}, have no column in common. "
                "Give each a first row of names, such as start,end,label."
            )
        for record in guess.records(table):
            records.append({**fields, **record})
            for_paths.append({**record, **fields})
        sheet = table.sheet
    first, fields = next(iter(members.items()))
    file = hints.file or paths.file_column(first, for_paths, list(fields), contents)
    if file is None:
        _refuse_addresses(first, records)
        search.why |= dict.fromkeys(members, _unmatched(first, records, contents))
        return None
    files = paths.files_of(first, file, for_paths, contents)
    rows = guess.Rows(first, records, files, search)
    spans = rows.time_columns()
    taken = [*spans.values(), *paths.pieces(file)[1::2][-1:]]
    meanings = rows.meanings(taken, segments=bool(spans), fields=fields)
    arrays = any(name.lower().endswith(ARRAYS) for name in files)
    return {
        "kind": "arrays" if arrays else "table",
        "table": setting,
        **({"sheet": sheet} if sheet else {}),
        "columns": {"file": file} | meanings | spans,
    }


def _refuse_addresses(table: str, records: Sequence[paths.Record]) -> None:
    for title, value in records[0].items() if records else ():
        if WEB_ADDRESS.match(value):
            raise InputError(
                f"{table}: no column names a file here, and {title!r} holds web addresses, such "
                f"as {value!r}. Earmark downloads no clips. Download them into the dataset's "
                "folder, and add a column of their paths."
            )


def _unmatched(table: str, records: Sequence[paths.Record], contents: Contents) -> str:
    if not records:
        return f"{table} has no row below its header. Add a row for each clip."
    cells = records[0].values()
    path = next((cell for cell in cells if cell.lower().endswith(AUDIO + ARRAYS)), None)
    clip = min(contents.samples, default="")
    found = f"It has {path!r}, and a" if path else "A"
    return (
        f"{table}: no column leads to the clips. {found} clip's path is {clip!r}. "
        "Correct the paths, or pass --file with a column or a template such as 'audio/{name}.wav'."
    )


def read(dataset: settings.Dataset, splits: SplitNames, contents: Contents) -> Listing:
    """The clips or segments that the tables of dataset.table list."""
    listing, first_row = Listing(), dict[str, str]()
    for name, fields in tables_named(str(dataset.table), contents).items():
        make = ClipMaker(contents, splits if dataset.columns.split or "split" in fields else None)
        _read_one(name, fields, dataset, make, listing, first_row)
    return listing


def _read_one(
    name: str,
    fields: Mapping[str, str],
    dataset: settings.Dataset,
    make: ClipMaker,
    listing: Listing,
    first_row: dict[str, str],
) -> None:
    contents, columns = make.contents, dataset.columns
    pieces = paths.pieces(columns.file)
    in_path = [column for column in pieces[1::2] if column not in fields]
    roles = columns.model_dump(exclude={"file"}) | {f"file:{column}": column for column in in_path}
    roles |= {role: roles[role] or role for role in ("group", "split") if role in fields}
    wanted = [column for column in roles.values() if column]
    table = open_table(contents.path(name), wanted, dataset.encoding, dataset.sheet)
    by_name = not columns.start and "label" in pattern.roles(dataset)
    if by_name and not table.has(columns.label):
        roles["label"] = None
    pick = Cells(table, roles, fields)
    rows = list(table.rows) if columns.start else table.rows
    timed = rows if columns.start else ()
    clock = times.Times(pick(cells)[r] for _, cells in timed for r in ("start", "end", "duration"))

    def file_of(row: Mapping[str, str]) -> str:
        cells = {column: cell_text(row[f"file:{column}"]) for column in in_path}
        if blank := [column for column in in_path if not cells[column]]:
            raise RowError(f"the {blank[0]!r} cell is empty. Fill it in or remove the row.")
        return contents.find(paths.fill(pieces, {**cells, **fields}))

    def take_clip(cells: Sequence[str], place: str) -> None:
        row = pick(cells)
        clip = (make.labelled if roles["label"] else make)(file_of(row), None, row, place)
        if (first := first_row.setdefault(clip.id, place)) != place:
            first = first.removeprefix(f"{name} ")
            raise RowError(f"{clip.id!r} is also in {first}. Keep one of the two.")
        listing.clips.append(clip)

    def take_segment(cells: Sequence[str], place: str) -> None:
        row = pick(cells)
        recording, last = file_of(row), row["end"] or row["duration"]
        if all(cell_text(cell).lower() in _NO_EVENT for cell in (row["start"], last, row["label"])):
            listing.eventless.append(make(recording, None, row | {"label": ""}, place))
            return
        start = clock.seconds(row["start"])
        end = clock.seconds(last) + (start if columns.duration else 0)
        span = times.span(start, end, points=False)
        listing.clips.append(make.labelled(recording, span, row, place))

    for number, cells in table.above if in_path else ():
        with suppress(RowError):  # A title names no clip. Sorting a file can bury its header.
            listing.problems.append(above_header(name, number, file_of(pick(cells))))
    each_row(table, rows, name, listing, take_segment if columns.start else take_clip)
    if columns.start and not rows and not in_path:  # A recording's own table, with no event.
        with suppress(RowError):
            listing.eventless.append(make(file_of({}), None, pick(()), name))
