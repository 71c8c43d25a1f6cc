"""Labels, groups and splits in the files' names, as dataset.pattern describes them."""

import re
from collections import defaultdict
from dataclasses import replace

from earmark import settings
from earmark.corpus.clips import Listing, counted
from earmark.corpus.search import Fields, Search
from earmark.corpus.split_names import USUAL, SplitNames
from earmark.corpus.wildcards import ROLES, Pattern
from earmark.errors import InputError

_SPEECH_COMMANDS = re.compile(r"[^/]+_nohash_\d+\.\w+$")


def recognise(search: Search, found: Fields) -> Fields:
    """The user's pattern, or one of the few that leave no doubt."""
    if search.hints.pattern:
        return {"pattern": search.hints.pattern}
    left_out = found.get("classes", {})
    names = [name for name in search.contents.samples if name.split("/")[0] not in left_out]
    if "table" in found or found["kind"] not in ("folders", "arrays"):
        return {}
    if all(map(_SPEECH_COMMANDS.search, names)):
        return {"pattern": "{group}_nohash_{take}"}
    second = {USUAL.of_value(name.split("/")[1]) if name.count("/") > 1 else "" for name in names}
    return {"pattern": "{label}/{split}/{name}"} if len(second) > 1 and all(second) else {}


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
            faults["do not fit it. Correct the pattern"].add(clip.path)
        elif "split" in used and not splits.of_name(fields["split"] or ""):
            faults["have a split that is not known. List it under split.values"].add(clip.path)
        elif "label" in used and not (fields["label"] or "").strip():
            faults["have a blank label. Correct the pattern"].add(clip.path)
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
        f"Under dataset.pattern {pattern.text!r}, {counted(names, 'file')} such as {min(names)!r} "
        f"{fault}, or list such files under dataset.ignore."
        for fault, names in faults.items()
    ]
    if ambiguous:
        fields = pattern.match(min(ambiguous)) or {}
        listing.notes.append(
            f"dataset.pattern fits {counted(ambiguous, 'name')} in more than one way. Earlier "
            f"fields take the most, so {min(ambiguous)!r} has "
            + " and ".join(f"the {role} {fields[role]!r}" for role in used)
            + ". If that is wrong, limit a field, as in {label,[^_]+}."
        )
