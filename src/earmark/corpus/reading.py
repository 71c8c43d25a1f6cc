"""List a dataset's clips and labels, and everything wrong with them, without decoding a clip."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from earmark import settings
from earmark.corpus import classes, segments
from earmark.corpus.clips import Clip, Listing
from earmark.corpus.contents import Contents
from earmark.corpus.layouts import audacity, folders, lists, melaudis, pattern, raven, table
from earmark.corpus.names import ARRAYS, AUDIO, label_key, lookalikes, unprintable
from earmark.corpus.split_names import SplitNames

_DEMO = {"table": "clips.csv", "encoding": "utf-8", "columns": settings.Columns(group="group")}
_ANNOTATED = {"raven": raven.read, "audacity": audacity.read}


def read(
    dataset: settings.Dataset, split: settings.Split, folder: Path, skip: Collection[Path] = ()
) -> Listing:
    """Faults of single clips go in the listing. One that hides every clip raises InputError."""
    if dataset.kind == "demo":
        dataset = dataset.model_copy(update=_DEMO)
    suffixes = ARRAYS if dataset.kind == "arrays" else AUDIO
    contents, splits = Contents(folder, suffixes, skip, dataset.ignore), SplitNames(split.values)
    tabled = bool(dataset.table) and dataset.kind in ("table", "arrays", "demo")
    annotated = tabled or dataset.kind in _ANNOTATED
    if annotated:
        listing = _ANNOTATED.get(dataset.kind, table.read)(dataset, splits, contents)
        _note_unlisted(listing, dataset, contents)
    else:
        by_name = dataset.kind == "melaudis"
        listing = (melaudis.read if by_name else folders.read)(dataset, splits, contents)
        listing.problems += contents.faults
        listing.problems += [
            f"{own} holds clips, but a project keeps its own files under that name. "
            "Make the project in a folder outside the dataset."
            for own in skip
            if own.parent == folder.resolve()
            and any(path.name.lower().endswith(suffixes) for path in own.glob("[!.]*"))
        ]
        others = contents.on_disk.keys() - contents.samples.keys()
        _note_other_files(listing, others - {name for _, name in dataset.lists}, dataset.kind)
        if dataset.table or dataset.columns != settings.Columns():
            listing.notes.append("No table is read, so dataset.table and columns have no effect.")
    listing.leave_out(contents.ignored, "dataset.ignore names them")
    written = {clip.label for clip in listing.clips}
    if dataset.columns.start or dataset.kind in _ANNOTATED:
        segments.complete(listing, dataset, folder)
    pattern.apply(listing, dataset, splits)
    if dataset.classes and not listing.problems:  # A faulty row may be all that a class has.
        written |= {clip.label for clip in listing.clips}
        listing.problems += classes.unknown(dataset.classes, written - {""})
    lists.apply(listing, dataset, contents)
    classes.choose(listing, dataset.classes, from_cells=annotated)
    listing.clips = [
        replace(clip, group=clip.path) if clip.span and not clip.group else clip
        for clip in sorted(listing.clips, key=lambda clip: clip.id)
    ]
    _check_names(listing)
    if not listing.clips and not listing.problems:
        listing.problems.append(
            f"{folder} has no labelled clips of kind '{dataset.kind}'. Check dataset.path and "
            "dataset.kind; `earmark init` proposes both."
        )
    return listing


def _note_unlisted(listing: Listing, dataset: settings.Dataset, contents: Contents) -> None:
    if not listing.problems:
        listed = {clip.path for clip in (*listing.clips, *listing.eventless)}
        why = f"not listed in {dataset.table}" if dataset.table else "no label file covers them"
        listing.leave_out(contents.samples.keys() - listed, why)
    listing.notes += contents.faults  # Any that a row needs is already a problem of that row.


def _note_other_files(listing: Listing, names: Collection[str], kind: str) -> None:
    counts = Counter(Path(name).suffix.lower() or "no extension" for name in sorted(names))
    found = ", ".join(f"{count:,} with {suffix}" for suffix, count in counts.most_common(8))
    wanted = ".npy arrays" if kind == "arrays" else "audio in a format that is read"
    listing.leave_out(names, f"not {wanted} ({found})")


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
    for alike in lookalikes(counts, label_key):
        shown = (f"{label!r} ({counts[label]:,}, such as {example[label]!r})" for label in alike)
        listing.problems.append(
            f"The labels {' and '.join(shown)} differ only in case, spacing or punctuation. "
            "Spell them alike, or merge them under dataset.classes."
        )
    if groups := lookalikes({clip.group for clip in clips}):
        listing.notes.append(
            f"Groups that differ only in case or spacing, such as {groups[0][0]!r} and "
            f"{groups[0][1]!r}, count as unrelated. Spell them alike if they are one."
        )
