"""A folder for each class, as in `CLASS/…`, or for each split and class, as in `SPLIT/CLASS/…`."""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from earmark import settings
from earmark.corpus.clips import Clip, Listing
from earmark.corpus.contents import Contents
from earmark.corpus.layouts import pattern
from earmark.corpus.names import ARRAYS, some
from earmark.corpus.search import Fields, Search
from earmark.corpus.split_names import USUAL, SplitNames
from earmark.errors import InputError

_PARTITION = re.compile(
    r"(?i)(?<![a-z])(fold|split|part|set|subset|batch|cv|hold.?out|held.?out)(?![a-z])"
)
_NOISE = "_background_noise_"  # Speech Commands' long recordings, which are mixed into its words


def recognise(search: Search) -> Fields:
    """Any folder can be read so. Whether that gives classes shows when it is read."""
    samples = search.contents.samples
    names = [name for name in samples if "/" in name] or list(samples)
    arrays = sum(name.lower().endswith(ARRAYS) for name in names)
    if 0 < arrays < len(names):
        raise InputError(
            f"{search.contents.folder} holds both audio and .npy files. To use the audio, pass "
            "--ignore '*.npy'. To use the arrays, ignore the audio likewise."
        )
    fields: Fields = {"kind": "arrays" if arrays else "folders"}
    if any(name.startswith(f"{_NOISE}/") for name in names):
        fields["classes"] = {_NOISE: None}
    return fields


def refuse_partitions(names: Collection[str], folder: Path) -> None:
    """Stop where the top folders could as well be splits or folds, each with all the classes."""
    inside = _subfolders(names)
    subfolders = [each for top in inside for each in inside[top]]
    parts = [top for top in inside if USUAL.of_name(top) or _PARTITION.search(top)]
    if parts and len(set(subfolders)) < len(subfolders):
        raise InputError(
            f"In {folder}, {some(sorted(inside))} look like splits or folds, and "
            f"{some(sorted(set(subfolders)))} inside them like classes.\n"
            "If they are splits, name them train, val and test.\n"
            "If they are folds, pass: --pattern '{group}/{label}/{name}'\n"
            "If they are the classes, pass: --pattern '{label}/{subfolder}/{name}'"
        )


def _subfolders(names: Collection[str]) -> dict[str, set[str]]:
    """The folders directly inside each top folder."""
    inside = defaultdict(set)
    for name in names:
        if len(parts := name.split("/")) > 1:
            inside[parts[0]].update(parts[1:-1][:1])
    return inside


def read(dataset: settings.Dataset, splits: SplitNames, contents: Contents) -> Listing:
    """Labels are left blank where dataset.pattern gives them."""
    listing, loose, strays = Listing(), [], set()
    given = pattern.roles(dataset)
    split_of = _split_folders(contents.samples, splits)
    for name, file in contents.samples.items():
        *folders, _ = name.split("/")
        split = ""
        if split_of and folders and not (split := split_of.get(top := folders.pop(0), "")):
            if dataset.classes.get(top, top) is None:
                listing.clips.append(Clip(name, file, top))  # for dataset.classes to leave out
            else:
                strays.add(top)
        elif "label" in given:
            listing.clips.append(Clip(name, file, "", split=split))
        elif folders:
            listing.clips.append(Clip(name, file, folders[0].strip() or folders[0], split=split))
        else:
            loose.append(name)
    listing.leave_out(loose, "not in a class's folder")
    listing.problems += [
        f"The folder {top!r} lies beside the split folders, but is not known as a split. "
        "List it under split.values or dataset.ignore."
        for top in sorted(strays)
    ]
    if len({clip.split for clip in listing.clips} - {""}) == 1:  # The test clips have no labels.
        listing.clips = [replace(clip, split="") for clip in listing.clips]
        listing.notes.append("Only one split folder has classes, so its clips are split anew.")
    return listing


def _split_folders(names: Collection[str], splits: SplitNames) -> dict[str, str]:
    """The top folders' splits, or nothing if they are classes, such as `train` and `test_tone`."""
    inside = _subfolders(names)
    found = {top: split for top in inside if (split := splits.of_name(top))}
    if len(set(found.values())) < 2:
        return {}
    subfolders = [folder for top in found for folder in inside[top]]
    share_classes = len(set(subfolders)) < len(subfolders)
    return found if share_classes or all(map(splits.of_value, inside)) else {}
