"""Labels, groups and splits in the files' names, as dataset.pattern describes them."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from earmark import settings
from earmark.corpus.clips import Clip, Listing
from earmark.corpus.guess import decides
from earmark.corpus.search import Fields, Search
from earmark.corpus.split_names import USUAL, SplitNames
from earmark.corpus.wildcards import ROLES, Pattern
from earmark.errors import InputError, counted

_SPEECH_COMMANDS = re.compile(r"[^/]+_nohash_\d+\.\w+$")


def recognise(search: Search, found: Fields, listing: Listing) -> Fields:
    """A pattern for what `listing`, read with `found`, leaves unused and is beyond doubt.

    That is Speech Commands' speakers, and split folders below the top or beside annotations.
    """
    name = found.get("pattern")
    by_folder = found["kind"] in ("folders", "arrays") and "table" not in found
    paths = [clip.path for clip in listing.clips]
    if not name and by_folder and paths and all(map(_SPEECH_COMMANDS.search, paths)):
        name = "{group}_nohash_{take}"
    depth = None if listing.has_own_split else _split_depth(listing.clips)
    if depth is None:
        return {"pattern": name} if name else {}
    if name and "/" in name:
        search.notes.append(
            f"Folder {depth + 1} seems to be the split. To keep it, name it {{split}}."
        )
        return {}
    above = [{path.split("/")[at] for path in paths} for at in range(depth)]
    parts = [
        min(each) if len(each) == 1 else f"{{folder{at + 1},[^/]+}}"
        for at, each in enumerate(above)
    ]
    below = {path.count("/") - depth - 1 for path in paths}
    parts.append("{split}")
    if by_folder and "{label" not in (name or ""):
        if varied := [at for at, each in enumerate(above) if len(each) > 1]:
            parts[varied[0]] = "{label}"
        elif min(below):
            parts.append("{label}")
            below = {count - 1 for count in below}
        else:
            return {}
    if name and max(below):
        name = "{folders,(.*/)?}" + name
    return {"pattern": "/".join([*parts, name or "{name}"])}


def _split_depth(clips: Sequence[Clip]) -> int | None:
    """The level at which every folder is named as a split, and is not just the class."""
    folders = [clip.path.split("/")[:-1] for clip in clips]
    for depth in range(min(map(len, folders), default=0)):
        names = [each[depth] for each in folders]
        splits = {USUAL.of_name(name) for name in set(names)}
        if len(splits) > 1 and all(splits) and not decides([c.label for c in clips], names):
            return depth
    return None


def roles(dataset: settings.Dataset) -> list[str]:
    """Which of label, group and split the pattern gives."""
    fields = Pattern(dataset.pattern, "dataset.pattern").fields if dataset.pattern else []
    if fields and not set(fields) & set(ROLES):
        raise InputError(
            f"dataset.pattern {dataset.pattern!r} has no field named label, group or split, so it "
            "says nothing. Give one of those names to a field."
        )
    return [role for role in ROLES if role in fields]


def apply(listing: Listing, dataset: settings.Dataset, splits: SplitNames) -> None:
    """Fill in what the layout left blank. A pattern with no `/` describes the file's name alone."""
    if not dataset.pattern:
        return
    pattern, used = Pattern(dataset.pattern, "dataset.pattern"), roles(dataset)
    whole = "/" in re.sub(r"\{[^{}]*\}", "", pattern.text)
    clips, ambiguous, faults = [], set(), defaultdict(set)
    for clip in listing.clips:
        path = clip.path if whole else clip.path.rpartition("/")[2]
        fields, label = pattern.match(path), clip.label or clip.path.partition("/")[0]
        if fields is None and dataset.classes.get(label, label) is None:
            clips.append(replace(clip, label=label))  # A class that is left out need not fit.
        elif fields is None:
            faults["cannot be matched. Correct the pattern"].add(clip.path)
        elif "split" in used and not splits.of_name(fields["split"] or ""):
            faults["would get an unknown split. List it under split.values"].add(clip.path)
        elif "label" in used and not (fields["label"] or "").strip():
            faults["would get a blank label. Correct the pattern"].add(clip.path)
        else:
            label, group, split = ((fields.get(role) or "").strip() for role in ROLES)
            split = clip.split or (split and splits.of_name(split))
            clips.append(
                replace(clip, label=clip.label or label, group=clip.group or group, split=split)
            )
            if pattern.is_ambiguous(path):
                ambiguous.add(path)
    listing.clips = clips
    listing.problems += [
        f"Under dataset.pattern {pattern.text!r}, {counted(len(names), 'file')} such as "
        f"{min(names)!r} {fault}, or list such files under dataset.ignore."
        for fault, names in faults.items()
    ]
    if ambiguous:
        fields = pattern.match(min(ambiguous)) or {}
        listing.notes.append(
            f"dataset.pattern fits {counted(len(ambiguous), 'name')} in more than one way. "
            f"Earlier fields take the most, so {min(ambiguous)!r} has "
            + " and ".join(f"the {role} {fields[role]!r}" for role in used)
            + ". If that is wrong, limit a field, as in {label,[^_]+}."
        )
