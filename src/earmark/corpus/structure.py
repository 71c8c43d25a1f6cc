"""Fields that `earmark init` sees in the clips' paths, and a pattern that would read them."""

import shlex
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from earmark.corpus.guess import decides
from earmark.corpus.names import some, stem
from earmark.corpus.split_names import USUAL

_SEPARATORS = "_", "-", " ", "."
_MOST_FIELDS = 10


@dataclass
class _Field:
    title: str
    values: list[str]
    name: str = ""  # in the suggested pattern

    @property
    def distinct(self) -> list[str]:
        return sorted(set(self.values))

    @property
    def repeats(self) -> bool:
        return 1 < len(self.distinct) <= 0.9 * len(self.values)


def describe(paths: Sequence[str], labels: Sequence[str] | None) -> str | None:
    """What the folders and the names hold that is not yet used, and the pattern to pass.

    `labels` are the paths' classes, if known. Recordings of several classes have blank ones.
    """
    depth = Counter(path.count("/") for path in paths).most_common(1)[0][0]
    kept = [at for at, path in enumerate(paths) if path.count("/") == depth]
    parts = [paths[at].split("/") for at in kept]
    known = None if labels is None else [labels[at] for at in kept]
    folders = [_Field(f"folder {n + 1}", [each[n] for each in parts]) for n in range(depth)]
    open_folders = _unexplained(folders, known)
    bases = [each[-1] for each in parts]
    separator, fields, open_fields = _name_fields(bases, known)
    if not (candidates := open_folders + open_fields):
        return None
    if known is None:
        candidates.pop(len(open_folders) - 1 if open_folders else 0).name = "label"
    if candidates:
        max(candidates, key=lambda field: len(field.distinct)).name = "group"
    endings = {base.removeprefix(stem(base)) for base in bases}
    name = separator.join(map(_spell, fields)) or "{name}"
    pattern = name + (endings.pop() if len(endings) == 1 else ".{extension}")
    if open_folders:
        pattern = "/".join([*map(_spell, folders), pattern])
    lines = [
        f"  {field.title}: {len(field.distinct):,} distinct, such as {some(field.distinct[:3])}"
        for field in (*open_folders, *fields)
    ]
    title = "The names look structured" if fields else "The clips' folders are not explained"
    return "\n".join(
        [
            f"{title}:",
            *lines,
            "In a pattern, name the class `label`, and a speaker or a source `group`. For example:",
            f"  --pattern {shlex.quote(pattern)}",
        ]
    )


def _unexplained(fields: Sequence[_Field], labels: Sequence[str] | None) -> list[_Field]:
    """Name the fields that are the split or the class. Return the others that repeat."""
    found = []
    for field in fields:
        if not field.repeats:
            continue
        if all(map(USUAL.of_name, field.distinct)):
            field.name = "split"
        elif labels and field.values == labels:
            field.name = "label"
        elif not (labels and decides(labels, field.values)):
            found.append(field)
    return found


def _name_fields(
    bases: Sequence[str], labels: Sequence[str] | None
) -> tuple[str, list[_Field], list[_Field]]:
    """The separator, the fields that it divides names into, and those that are unexplained."""
    for separator in _SEPARATORS:
        counts = [stem(base).count(separator) for base in bases]
        cuts = min(sorted(counts)[len(counts) // 10], _MOST_FIELDS)  # A few strays do not count.
        kept = [at for at, count in enumerate(counts) if count >= cuts]
        rows = [stem(bases[at]).rsplit(separator, cuts) for at in kept]
        fields = [_Field(f"field {n + 1}", [row[n] for row in rows]) for n in range(cuts + 1)]
        if all(value.isdigit() or len(value) == 1 for value in fields[-1].distinct):
            fields[-1].name = "take"
        unnamed = [field for field in fields if not field.name]
        if cuts and (found := _unexplained(unnamed, labels and [labels[at] for at in kept])):
            return separator, fields, found
    return "", [], []


def _spell(field: _Field) -> str:
    if len(field.distinct) == 1:
        return field.distinct[0]
    return f"{{{field.name or field.title.replace(' ', '')}}}"
