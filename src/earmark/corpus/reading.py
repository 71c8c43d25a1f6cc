"""List a dataset's clips and labels, and everything wrong with them, without opening a clip."""

import os
import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from earmark import settings
from earmark.corpus import melaudis, walk
from earmark.corpus.annotations import read_rows
from earmark.corpus.clips import Clip, Listing
from earmark.corpus.names import ARRAYS, AUDIO, folded, lookalikes, nfc, unprintable
from earmark.errors import InputError

_DEMO = {"table": "clips.csv", "encoding": "utf-8", "columns": settings.Columns(group="group")}


def read(
    dataset: settings.Dataset, split: settings.Split, folder: Path, skip: Collection[Path] = ()
) -> Listing:
    """Faults of single clips go in the listing. One that hides every clip raises InputError."""
    if dataset.kind == "demo":
        dataset = dataset.model_copy(update=_DEMO)
    suffixes = ARRAYS if dataset.kind == "arrays" else AUDIO
    on_disk, faults = inventory(folder, skip)
    samples = {name: file for name, file in on_disk.items() if name.lower().endswith(suffixes)}
    if dataset.table and dataset.kind in ("table", "arrays", "demo"):
        listing = read_rows(dataset, split.values, folder, on_disk)
        if not listing.problems:
            unlisted = samples.keys() - {clip.id for clip in listing.clips}
            listing.leave_out(unlisted, f"not listed in {dataset.table}")
        listing.notes += faults  # Any that a row needs is already a problem of that row.
    else:
        by_name = dataset.kind == "melaudis"
        listing = melaudis.from_names(samples) if by_name else _by_folder(samples)
        listing.problems += faults
        listing.problems += [
            f"{own} holds clips, but a project keeps its own files under that name. "
            "Make the project in a folder outside the dataset."
            for own in skip
            if own.parent == folder.resolve()
            and any(path.name.lower().endswith(suffixes) for path in own.glob("[!.]*"))
        ]
        _note_other_files(listing, sorted(on_disk.keys() - samples.keys()), dataset.kind)
        if dataset.table or dataset.columns != settings.Columns():
            listing.notes.append("No table is read, so dataset.table and columns have no effect.")
    listing.clips.sort(key=lambda clip: clip.id)
    _check_names(listing)
    if not listing.clips and not listing.problems:
        listing.problems.append(
            f"{folder} has no labelled clips of kind '{dataset.kind}'. Check dataset.path and "
            "dataset.kind; `earmark init` proposes both."
        )
    return listing


def inventory(folder: Path, skip: Collection[Path] = ()) -> tuple[dict[str, str], list[str]]:
    """Each file's id with its spelling on disk, and the faults met on the way."""
    faults = []

    def unreadable(name: str, error: OSError) -> None:
        if not name:
            raise InputError(f"{folder}: {error.strerror}. Set dataset.path to the clips' folder.")
        faults.append(
            f"{name!r} cannot be read ({error.strerror}). "
            "Repair the link or the permissions, or remove it."
        )

    on_disk: dict[str, str] = {}
    for file, _ in walk.files(folder, skip, unreadable):
        # Names are UTF-8 whatever the locale, so that a cluster node finds the same ids.
        name = file if file.isascii() else nfc(os.fsencode(file).decode(errors="surrogateescape"))
        other = on_disk.setdefault(name, file)
        if other != file:
            raise InputError(
                f"{folder}: {other!a} and {file!a} are one name, with an accent stored in two "
                "ways. Rename or remove one."
            )
    return on_disk, faults


def _by_folder(samples: Mapping[str, str]) -> Listing:
    listing = Listing()
    for name, file in samples.items():
        if "/" in name:
            top = name.partition("/")[0]
            listing.clips.append(Clip(name, file, top.strip() or top))
    listing.leave_out([name for name in samples if "/" not in name], "not in a class's folder")
    labels = {clip.label for clip in listing.clips}
    split_names = {value for _, values in settings.SplitValues() for value in values}
    if len(labels) > 1 and set(map(folded, labels)) <= split_names:
        listing.problems.append(
            f"The folders {', '.join(sorted(labels))} look like splits, not classes. List the "
            "clips in a table with file, label and split columns, and set dataset.columns.split."
        )
    return listing


def _note_other_files(listing: Listing, names: Collection[str], kind: str) -> None:
    counts = Counter(Path(name).suffix.lower() or "no extension" for name in names)
    found = ", ".join(f"{count:,} with {suffix}" for suffix, count in counts.most_common(8))
    wanted = ".npy arrays" if kind == "arrays" else "audio in a format that is read"
    listing.leave_out(names, f"not {wanted} ({found})")


def _label_key(label: str) -> str:
    return folded(unicodedata.normalize("NFKC", label)).rstrip(".,;")


def _check_names(listing: Listing) -> None:
    clips: Sequence[Clip] = listing.clips
    listing.problems += [
        f"{clip.file!r} has a control character, or bytes that are not UTF-8, in its name. "
        "Rename it."
        for clip in clips
        if unprintable(clip.id)
    ]
    listing.clips = [clip for clip in clips if not unprintable(clip.id)]
    counts = Counter(clip.label for clip in listing.clips)
    example = {clip.label: clip.id for clip in reversed(listing.clips)}
    for alike in lookalikes(counts, _label_key):
        shown = (f"{label!r} ({counts[label]:,}, such as {example[label]!r})" for label in alike)
        listing.problems.append(
            f"The labels {' and '.join(shown)} differ only in case, spacing or punctuation. "
            "Spell them alike, or give them distinct names."
        )
    if groups := lookalikes({clip.group for clip in clips}):
        listing.notes.append(
            f"Groups that differ only in case or spacing, such as {groups[0][0]!r} and "
            f"{groups[0][1]!r}, count as unrelated. Spell them alike if they are one."
        )
