"""Guess what an annotation table's columns mean, from their names and their values."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice, product
from pathlib import Path, PurePosixPath

from earmark import settings
from earmark.corpus.annotations import Locator, split_names
from earmark.corpus.names import folded
from earmark.errors import InputError

# In order of preference, and as `folded` spells them.
FILES = ("file", "filename", "path", "filepath", "fname", "slicefilename", "audio", "clip")
LABELS = ("label", "class", "category", "classname", "labelname", "primarylabel", "scenelabel")
OTHER_LABELS = ("species", "labels", "target", "classid", "labelid", "type", "tag")
GROUPS = (
    *("group", "groupid", "recordist", "speaker", "speakerid", "clientid", "patient", "patientid"),
    *("subject", "subjectid", "fsid", "srcfile", "recording", "recordingid", "session"),
    *("sessionid", "site", "author", "uploader"),
)
SPLITS = ("split", "subset", "set", "partition")
KNOWN = (*FILES, *LABELS, *OTHER_LABELS, *GROUPS, *SPLITS)
_TRIED_ROWS = 200

Record = Mapping[str, str]


def file_column(table: Path, records: Sequence[Record], locator: Locator) -> tuple[str, str] | None:
    """The column or template that leads most rows to a file, if one does, and one such file."""
    tried = records[:: len(records) // _TRIED_ROWS + 1]
    by_name = defaultdict(list)
    for name in locator.on_disk:
        base = name.rpartition("/")[2]
        by_name[base].append(name)
        by_name[base.rpartition(".")[0]].append(name)
    found = {}
    for record in tried[:: len(tried) // 5 + 1]:
        for parts in _templates(record, locator, by_name):
            paths = (locator.normal("".join(_fill(parts, row))) for row in tried)
            found[parts] = {path for path in paths if path in locator.on_disk}
    best = max(found, key=lambda parts: (len(found[parts]), -len(parts)), default=None)
    if best is None or 2 * len(found[best]) < len(tried):
        return None
    for rival, files in found.items():
        if len(files) == len(found[best]) and files != found[best] and len(rival) == len(best):
            raise InputError(
                f"{table}: both {_spell(best)!r} and {_spell(rival)!r} lead to clips. "
                "Write the config yourself, with dataset.columns.file set to one."
            )
    return _spell(best), min(found[best])


def _templates(
    record: Record, locator: Locator, by_name: Mapping[str, Sequence[str]]
) -> Iterator[tuple[str, ...]]:
    """Ways to spell a file's path from this row, as (text, column, text, ..., text)."""
    for column, value in record.items():
        written = locator.normal(value)
        for name in by_name.get(written.rpartition("/")[2], [])[:20]:
            ending = "" if name.endswith(written) else PurePosixPath(name).suffix
            if not f"/{name}".endswith(f"/{written}{ending}"):
                continue
            folders = name.removesuffix(written + ending).split("/")[:-1]
            for choice in islice(product(*(_spellings(f, record) for f in folders)), 64):
                parts = [""]
                for first, *rest in (*choice, ("", column, ending)):
                    parts[-1] += first
                    parts += rest
                yield tuple(parts)


def _spellings(folder: str, record: Record) -> Iterator[tuple[str, ...]]:
    yield (f"{folder}/",)
    for column, value in record.items():
        if value and value in folder:
            before, _, after = folder.rpartition(value)
            yield before, column, f"{after}/"


def _fill(parts: Sequence[str], record: Record) -> Iterator[str]:
    return (record[part] if at % 2 else part for at, part in enumerate(parts))


def _spell(parts: Sequence[str]) -> str:
    if len(parts) == 3 and not parts[0] and not parts[2]:
        return parts[1]
    return "".join(f"{{{part}}}" if at % 2 else part for at, part in enumerate(parts))


def other_columns(
    table: Path, records: Sequence[Record], file: str, note: Callable[[str], None]
) -> dict[str, str]:
    """The label column, and the group and split columns where there are likely ones."""
    titles = {folded(title): title for title in records[0] if title != file}

    def named(names: Sequence[str]) -> list[str]:
        return [titles[name] for name in names if name in titles]

    def values(*columns: str) -> set[tuple[str, ...]]:
        return {tuple(record[column] for column in columns) for record in records}

    labels = named(LABELS) or named(OTHER_LABELS)
    labels = labels or [title for title in titles.values() if title not in named(GROUPS + SPLITS)]
    # Several columns are one choice if they sort the clips alike, as a name and its number do.
    if not labels or any(len(values(label)) != len(values(*labels)) for label in labels):
        raise InputError(
            f"{table}: cannot tell which column holds the label, among "
            f"{', '.join(map(repr, labels or records[0]))}. Make it the only one named label, "
            "class or category, or write the config yourself, with dataset.columns.label."
        )
    columns = {"label": min(labels, key=lambda label: records[0][label].isdigit())}
    if groups := [title for title in named(GROUPS) if len(values(title)) > 1]:
        columns["group"] = groups[0]
        note(f"Clips with the same {groups[0]!r} will stay in one split (dataset.columns.group).")
    else:
        note("If some clips share a recording or a speaker, name that column as the group.")
    known = split_names(settings.SplitValues())
    for title in named((*SPLITS, "fold")):
        if "split" not in columns and all(folded(value) in known for (value,) in values(title)):
            columns["split"] = title
        else:
            note(f"To split by {title!r}, set dataset.columns.split and list its split.values.")
    return columns
