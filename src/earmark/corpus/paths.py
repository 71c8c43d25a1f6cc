"""Templates that spell a clip's path from a table's row, and finding the one that fits."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice, product
from pathlib import PurePosixPath

from earmark.corpus.contents import Contents
from earmark.corpus.names import folded, nfc
from earmark.errors import InputError, nearest

_FIELD = re.compile(r"\{([^{}]+)\}")
_TRIED_ROWS = 200

Record = Mapping[str, str]
Pieces = tuple[str, ...]
"""Text and column names in turn, starting and ending with text."""


def pieces(template: str) -> Pieces:
    """With no braces, the whole is one column's name."""
    return tuple(_FIELD.split(nfc(template))) if _FIELD.search(template) else ("", template, "")


def fill(parts: Pieces, record: Record) -> str:
    """The path that a template gives for one row."""
    return "".join([record.get(part, "") if at % 2 else part for at, part in enumerate(parts)])


def files_of(table: str, template: str, records: Sequence[Record], contents: Contents) -> list[str]:
    """Each row's file, or its path as written if that leads to none."""
    titles = {folded(title): title for record in records[:1] for title in record}
    parts = list(pieces(template))
    for at in range(1, len(parts), 2):
        if folded(parts[at]) not in titles:
            hint = nearest(parts[at], titles.values())
            raise InputError(f"{table} has no column {parts[at]!r}, which --file names. {hint}")
        parts[at] = titles[folded(parts[at])]
    written = (fill(tuple(parts), record) for record in records)
    return [min(contents.matches(path), default=path) for path in written]


def file_column(
    table: str, records: Sequence[Record], fields: Sequence[str], contents: Contents
) -> str | None:
    """The column or template that leads most rows to a sample, if one does.

    `fields` are the columns that come from the tables' own paths.
    """
    tried = records[:: len(records) // _TRIED_ROWS + 1]
    home = table.rpartition("/")[0]
    ranks, reached = {}, {}
    for record in tried[:: len(tried) // 5 + 1]:
        for parts in _templates(record, home, contents):
            if parts in ranks:
                continue
            found = [contents.matches(fill(parts, row)) for row in tried]
            hits = [each[0] for each in found if len(each) == 1 and each[0] in contents.samples]
            reached[parts] = set(hits)
            ranks[parts] = (
                len(hits) * len(reached[parts]),
                -"".join(parts[::2]).count("*"),
                any(field in parts[1::2] for field in fields),
                -len(parts),
                parts[0] == (home and f"{home}/"),  # relative to the table itself
                len(hits),
            )
    best = max(ranks, key=ranks.__getitem__, default=None)
    if best is None or 2 * ranks[best][-1] < len(tried):
        return None
    for rival in ranks:
        if ranks[rival] == ranks[best] and reached[rival] != reached[best]:
            raise InputError(
                f"{table}: both {_spell(best)!r} and {_spell(rival)!r} lead to clips. "
                "Pass --file with one of them."
            )
    return _spell(best)


def _templates(record: Record, home: str, contents: Contents) -> Iterator[Pieces]:
    """Ways to spell a sample's path from this row."""
    for column, value in record.items():
        written = contents.normal(value)
        for name in contents.by_name.get(written.rpartition("/")[2], [])[:20]:
            has_ending = name.endswith(written.rpartition("/")[2])
            ending = "" if has_ending else PurePosixPath(name).suffix
            if home and written.startswith("../"):
                yield f"{home}/", column, ending
            if not f"/{name}".endswith(f"/{written}{ending}"):
                continue
            folders = name.removesuffix(written + ending).split("/")[:-1]
            for choice in islice(product(*(_spellings(f, record) for f in folders)), 64):
                parts = [""]
                for first, *rest in (*choice, ("", column, ending)):
                    parts[-1] += first
                    parts += rest
                yield tuple(parts)
                if ending:
                    yield *parts[:-1], ".*"
            yield "**/", column, ending
            yield "**/", column, ending and ".*"


def _spellings(folder: str, record: Record) -> Iterator[Pieces]:
    yield (f"{folder}/",)
    for column, value in record.items():
        if value and value in folder:
            before, _, after = folder.rpartition(value)
            yield before, column, f"{after}/"


def _spell(parts: Pieces) -> str:
    if len(parts) == 3 and not parts[0] and not parts[2]:
        return parts[1]
    return "".join(f"{{{part}}}" if at % 2 else part for at, part in enumerate(parts))
