"""Look at a folder or a table, and work out the dataset settings that read it."""

import re
import shlex
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from earmark import settings
from earmark.corpus import structure
from earmark.corpus.clips import Listing
from earmark.corpus.contents import Contents
from earmark.corpus.layouts import audacity, folders, lists, melaudis, pattern, raven, table
from earmark.corpus.names import ARRAYS, AUDIO, folded, nfc, some
from earmark.corpus.reading import read
from earmark.corpus.search import Fields, Hints, Search, label_files
from earmark.corpus.table import numbered_lines, read_text
from earmark.errors import InputError, counted

_LAYOUTS = raven, audacity, table, melaudis


def survey(
    path: Path, skip: Collection[Path] = (), hints: Hints | None = None
) -> tuple[Fields, Listing]:
    """The fields of `settings.Dataset` that need writing, and what reading with them gives.

    Raises InputError, with what to pass, wherever going on would be a guess.
    """
    hints = hints or Hints()
    search = _search(path.absolute() if path.is_symlink() else path.resolve(), skip, hints)
    folder = search.contents.folder
    found = next(filter(None, (layout.recognise(search) for layout in _LAYOUTS)), None)
    if search.named and not found:
        raise InputError(search.why[search.named])
    found = found or folders.recognise(search)
    name = re.sub(r"[^\w .-]+", "-", nfc(folder.name)).strip(" .-")[:100] or "dataset"
    fields = {"name": name, "kind": found["kind"], "path": str(folder)} | found
    passed = {"pattern": hints.pattern, "background": hints.background, "ignore": [*hints.ignore]}
    passed["encoding"] = None if hints.encoding == "utf-8" else hints.encoding
    fields |= {key: value for key, value in passed.items() if value}
    _refuse_idle_options(hints, fields)
    listing = read(checked(fields), settings.Split(), folder, skip)
    added = pattern.recognise(search, fields, listing)
    if "{split" not in added.get("pattern", ""):
        added |= lists.recognise(search, listing)
    if not added.items() <= fields.items():
        fields |= added
        listing = read(checked(fields), settings.Split(), folder, skip)
    _refuse_unused(search, listing, fields.get("table", ""))
    listing.notes[:0] = search.notes
    _look_at_names(search, fields, listing)
    return fields, listing


def checked(fields: Fields) -> settings.Dataset:
    """The settings, or an InputError if the options that were passed do not go together."""
    try:
        return settings.Dataset(**fields)
    except ValidationError as error:
        first = error.errors()[0]
        cause = " ".join([*map(str, first["loc"]), first["msg"].removeprefix("Value error, ")])
        raise InputError(f"These options cannot be used: {cause}. Change or drop one.") from None


def _search(path: Path, skip: Collection[Path], hints: Hints) -> Search:
    if not path.exists() or (path.is_file() and path.name.lower().endswith(AUDIO + ARRAYS)):
        cause = "is a single clip" if path.exists() else "does not exist"
        raise InputError(f"{path} {cause}. Pass the dataset's folder, or its annotation table.")
    folder = path if path.is_dir() else path.parent
    contents = Contents(folder, AUDIO + ARRAYS, skip, hints.ignore)
    # A table in meta/ or metadata/ has its clips next door. A whole home or disk is no dataset.
    homes = Path.home(), *Path.home().parents
    if not contents.samples and folder != path and folder.parent not in homes:
        contents = Contents(folder.parent, AUDIO + ARRAYS, skip, hints.ignore)
    search = Search(contents, hints, label_files(contents))
    if not contents.samples:
        table.recognise(search)  # It may find that the tables hold web addresses.
        addresses = [why for why in search.why.values() if "web addresses" in why]
        none = f"{folder} holds no audio or .npy files. Pass the folder of the clips."
        raise InputError("\n".join([none, *addresses[:1]]))
    if folder != path:
        search.named = nfc(path.relative_to(contents.folder).as_posix())
        search.unused.add(search.named)
    return search


def _refuse_unused(search: Search, listing: Listing, used_table: str) -> None:
    """Going on without a label file could mean going on without the real labels."""
    if search.named:
        if search.unused:
            search.notes.append(
                f"Not used, as you named another table: {some(sorted(search.unused))}."
            )
        return
    labels = {folded(clip.label) for clip in listing.clips}
    vocabularies = {name for name in search.unused if _lists_classes(name, labels, search)}
    if vocabularies:
        search.notes.append(
            f"Not used, as it only lists the classes: {some(sorted(vocabularies))}."
        )
    if not (unused := sorted(search.unused - vocabularies)):
        return
    causes = list(dict.fromkeys(search.why[n] for n in unused if n in search.why))
    suffixes = {Path(name).suffix for name in unused}
    used = search.contents.on_disk.keys() - set(unused)
    if len(unused) > 3 and all(suffixes) and not any(n.endswith(tuple(suffixes)) for n in used):
        globs = [f"*{suffix}" for suffix in sorted(suffixes)]
    else:
        globs = unused[:10]
    lines = [
        *causes[:5],
        f"The config would not use {counted(len(unused), 'file')} in {search.contents.folder} "
        f"that may hold labels: {some(unused, 5)}. docs/datasets.md shows what can be read.",
        "To go on without, pass: " + " ".join(f"--ignore {shlex.quote(glob)}" for glob in globs),
    ]
    if used_table in search.contents.on_disk:
        lines.append(f"Or pass {search.contents.path(used_table)} in place of the folder.")
    raise InputError("\n".join(lines))


def _lists_classes(name: str, labels: Collection[str], search: Search) -> bool:
    """Whether a file has about one line for each class, and names them all but no clip."""
    with suppress(InputError):
        lines = numbered_lines(read_text(search.contents.path(name), search.hints.encoding))
        if len(labels) > 1 and len(labels) <= len(lines) <= len(labels) + 1:
            cells = [cell for _, line in lines for cell in re.split(r'[,;\t|"]', line)]
            names_clips = any(cell.strip().lower().endswith(AUDIO + ARRAYS) for cell in cells)
            return not names_clips and set(labels) <= set(map(folded, cells))
    return False


def _refuse_idle_options(hints: Hints, fields: Fields) -> None:
    given = [role for role in ("file", "label", "start", "end") if getattr(hints, role)]
    given += ["group"] if hints.group not in (None, "none") else []
    if given and "columns" not in fields:
        raise InputError(
            f"--{given[0]} names a column, but no table was found. Pass the table in place of the "
            "folder, or use --pattern for what the files' names hold."
        )


def _look_at_names(search: Search, fields: Fields, listing: Listing) -> None:
    """Say what the paths seem to hold. Stop if nothing else gives the classes."""
    clips, folder = listing.clips, search.contents.folder
    by_folder = fields["kind"] in ("folders", "arrays") and not {"table", "pattern"} & fields.keys()
    if by_folder and len({clip.label for clip in clips}) < 2:
        names = sorted(search.contents.samples)
        tops = {name.partition("/")[0] for name in names if "/" in name}
        inside = f"If the class folders are in {folder / min(tops)}, pass that. " if tops else ""
        lines = [
            f"{folder} has neither a folder for each class nor a table that names its clips. "
            f"{inside}To give labels, add a CSV with file and label columns, or pass --pattern.",
            structure.describe(names, None),
        ]
        raise InputError("\n".join(filter(None, lines)))
    if by_folder and not listing.has_own_split and not search.hints.pattern:
        folders.refuse_partitions([clip.path for clip in clips], folder)
    if clips and all(clip.group in ("", clip.path) for clip in clips):
        labels = {clip.path: "" if clip.span else clip.label for clip in clips}
        if seen := structure.describe(list(labels), list(labels.values())):
            listing.notes.append(seen)
