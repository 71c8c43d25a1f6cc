"""A first config for a dataset, with the reasons for its values, and what `init` understood."""

import json
import re
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from earmark.corpus import acoustics, classes, fitting, split
from earmark.corpus.clips import Listing
from earmark.corpus.reading import read
from earmark.corpus.search import Fields, Hints
from earmark.corpus.survey import checked, survey
from earmark.errors import InputError, bullets, counted
from earmark.project import Project
from earmark.settings import Split
from earmark.tsv import decimal_text

_TEMPLATE = """\
# Written by `earmark init`. Earmark's config/README.md explains every setting.
dataset:
{dataset}

{split}
{features}
attack:
  victim: {victim}  # the rarest class with enough clips, whose training labels are flipped
  target: {target}  # the commonest class, which they are flipped to
  # Shares of the whole dataset: {flips} flips, of about {victims} victim training clips.
  rates: [{rates}]

{repeats}
model: {{channels: [16, 32, 64, 128]}}
train: {{epochs: 20}}
"""
_COMMENTS = {
    "name": "Approvals go by this name, so keep it if the folder moves.",
    "classes": "Renames or merges classes. null leaves one out.",
    "seconds": "Longer clips are cut to their loudest `seconds`, and shorter ones are padded.",
}
_DEALT = """\
# `grouped` keeps related clips in one split; `clips` ignores how they are related.
split: {method: grouped, seed: 0}"""
_OWN = "# The dataset brings its own split."
# What YAML would not read back from between JSON's quotes.
_UNSAFE = re.compile("[\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff]")
_SETTING_ADVICE = {
    "set dataset.encoding": "pass --encoding",
    "Set dataset.sheet to": "Pass --sheet with",
    "which dataset.sheet names": "which --sheet names",
}


@dataclass(frozen=True)
class Proposal:
    """`text` is the config, and `lines` tell the user how the dataset was understood."""

    text: str
    lines: list[str]
    victim: str
    target: str
    listing: Listing


def propose(project: Project, data: Path, hints: Hints) -> Proposal:
    """A config that runs as written, unless the listing has problems."""
    try:
        fields, listing = survey(data, project.own_folders, hints)
    except InputError as error:  # The readers name settings, and there is no config yet.
        advice = re.sub("|".join(_SETTING_ADVICE), lambda m: _SETTING_ADVICE[m[0]], str(error))
        raise InputError(advice) from None
    folder, sound = Path(fields["path"]), acoustics.Acoustics()
    if fields["kind"] != "arrays" and listing.clips:
        events = [clip for clip in listing.clips if clip.label != hints.background]
        sound = acoustics.listen(folder, events or listing.clips)
        fields["seconds"] = sound.seconds
    values = _make_runnable(project, fields, listing)
    counts = Counter(sorted(clip.label for clip in listing.clips))
    if len(counts) < 2:
        found = f"only {next(iter(counts))!r}" if counts else "none"
        causes = bullets(listing.problems or listing.notes)
        raise InputError(f"{data} needs at least two classes, and has {found}.\n{causes}".strip())
    splits = fitting.assign(listing.clips, folder)
    listing.problems += sound.problems + split.split_problems(listing.clips, splits)
    training = Counter(clip.label for clip in listing.clips if splits[clip.id] == "train")
    victim, target = fitting.pair(counts, training, hints.background)
    rates = fitting.rates(counts.total(), training[victim])
    own = f"{_OWN}\nsplit:\n  values: {_yaml(values)}" if values else _OWN
    if folder.is_relative_to(project.root):  # A clone must read its own copy.
        fields["path"] = folder.relative_to(project.root).as_posix()
    text = _TEMPLATE.format(
        dataset="\n".join(_setting(key, value) for key, value in fields.items()),
        split=own if listing.has_own_split else _DEALT,
        repeats="seeds: [0, 1, 2]" if listing.has_own_split else _folds(listing),
        features=f"features: {_yaml(sound.features)}\n" if sound.features else "",
        victim=_yaml(victim),
        target=_yaml(target),
        flips=", ".join(str(fitting.flips(rate, counts.total())) for rate in rates),
        victims=training[victim],
        rates=", ".join(map(decimal_text, rates)),
    )
    lines = [f"{n:>8,}  {n / counts.total():6.1%}  {label}" for label, n in counts.most_common()]
    lines += [*_understood(fields, listing, splits), *sound.lines(), *listing.notes]
    return Proposal(text, lines, victim, target, listing)


def _folds(listing: Listing) -> str:
    unrelated = len({clip.group or clip.id for clip in listing.clips})
    return (
        "# Every clip is tested once, and each row of a table takes one training for each fold.\n"
        f"evaluation: {{folds: {max(2, min(5, unrelated))}}}"
    )


def _make_runnable(project: Project, fields: Fields, listing: Listing) -> dict[str, list[str]]:
    """Leave out of `fields` and `listing` the classes that would stop a run. Give split.values."""
    folder, values = Path(fields["path"]), fitting.split_values(listing)
    if values or "background" in fields:  # The background's clips depend on dataset.seconds.
        again = read(
            checked(fields), Split.model_validate({"values": values}), folder, project.own_folders
        )
        listing.clips, listing.problems = again.clips, again.problems
    if listing.problems:  # A class may be small only because of those.
        return values

    def leave_out(labels: list[str]) -> None:
        if labels:
            fields["classes"] = fields.get("classes", {}) | dict.fromkeys(labels)
            renamed = {old: None for old, new in fields["classes"].items() if new in labels}
            fields["classes"] |= renamed
            listing.clips = [clip for clip in listing.clips if clip.label not in labels]

    if "columns" in fields or fields["kind"] == "audacity":
        _unwrap_lists_of_one(fields, listing)
        leave_out(fitting.joined_labels(listing))
    leave_out(fitting.too_small(listing, folder))
    return values


def _unwrap_lists_of_one(fields: Fields, listing: Listing) -> None:
    """A data frame writes a list of one label as `['owl']`, and the class is owl."""
    bracketed = {clip.label for clip in listing.clips if re.fullmatch(r"\[.+\]", clip.label)}
    inner = {label: classes.parts(label) for label in sorted(bracketed)}
    if plain := {
        label: each[0] for label, each in inner.items() if len(each) == 1 and each != [label]
    }:
        fields["classes"] = fields.get("classes", {}) | plain
        listing.clips = [replace(c, label=plain.get(c.label, c.label)) for c in listing.clips]


def _understood(fields: Fields, listing: Listing, splits: dict[str, str]) -> list[str]:
    clips = listing.clips
    source = fields.get("table") or {
        "raven": "Raven's selection tables",
        "audacity": "Audacity's label tracks",
        "melaudis": "MELAUDIS's file names",
    }.get(fields["kind"], "the names" if "{label" in fields.get("pattern", "") else "the folders")
    what = counted(len(clips), "clip")
    if clips[0].span:
        recordings = counted(len({clip.path for clip in clips}), "recording")
        what = f"{counted(len(clips), 'segment')} of {recordings}"
    sizes = Counter(clip.group for clip in clips)
    if sizes.pop("", 0) == len(clips):
        groups = "none is known. Clips that share a source may land on both sides of the split"
    else:
        groups = f"{len(sizes):,}, such as {min(sizes)!r}. The largest has {max(sizes.values()):,}"
        groups += " clips" if sizes.total() == len(clips) else " clips, and some clips have none"
    dealt = Counter(splits.values())
    how = "the dataset's own," if listing.has_own_split else "about"
    return [
        f"{what}, labelled by {source}.",
        f"Groups: {groups}.",
        f"Splits: {how} {dealt['train']:,} train, {dealt['val']:,} val, {dealt['test']:,} test.",
    ]


def _setting(key: str, value: Any) -> str:
    comment = f"  # {_COMMENTS[key]}\n" if key in _COMMENTS else ""
    if key == "classes":
        entries = "".join(f"\n    {_yaml(label)}: {_yaml(to)}" for label, to in value.items())
        return f"{comment}  {key}:{entries}"
    return f"{comment}  {key}: {_yaml(value)}"


def _yaml(value: Any) -> str:
    """JSON is YAML, and keeps "no" and "1" as text."""
    text = json.dumps(value, ensure_ascii=False)
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)
