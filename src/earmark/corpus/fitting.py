"""Settings that make a dataset as it was read into one that can be trained on and attacked."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from pathlib import Path

from earmark import files
from earmark.corpus import classes, split
from earmark.corpus.clips import Clip, Listing
from earmark.corpus.names import some
from earmark.errors import counted
from earmark.settings import Split, SplitValues

_FEWEST_CLIPS = 3  # one for each split
_FEWEST_VICTIMS = 10  # training clips
_HASHED_UP_TO = 20  # clips in a class, so few that copies among them could prevent a split
_STUDY_RATES = 0.005, 0.01, 0.02


def split_values(listing: Listing) -> dict[str, list[str]]:
    """split.values for a dataset whose own split has val, but lacks train or test."""
    present, usual = {clip.split for clip in listing.clips}, SplitValues()
    for absent, other in (("test", "train"), ("train", "test")):
        if present - {""} == {"val", other}:
            listing.notes.append(
                f"The dataset's own split has no {absent} clips, so its val clips serve as those."
            )
            return {"val": [], absent: [*getattr(usual, absent), *usual.val]}
    return {}


def joined_labels(listing: Listing) -> list[str]:
    """Labels that reading lets pass, but that look like several: `owl+wren`, or `cat,dog`."""
    labels = {clip.label for clip in listing.clips}
    found = [
        label
        for label in sorted(labels)
        if (
            len(parts := set(re.split(r"\s*[+&/]\s*|\s+and\s+|\s+", label))) > 1 and parts <= labels
        )
        or (len(classes.parts(label)) > 1 and ", " not in label)
    ]
    if found:
        listing.notes.append(
            f"{some(found)} look like several labels in one cell, so the config leaves them out. "
            "To keep them, change dataset.classes."
        )
    return found


def assign(clips: Sequence[Clip], folder: Path) -> dict[str, str]:
    """The splits as the first run will deal them, but for copies in large classes."""
    counts, audio = Counter(clip.label for clip in clips), {}
    for clip in clips:
        if clip.span:
            audio[clip.id] = clip.path
        elif counts[clip.label] <= _HASHED_UP_TO:
            with suppress(OSError):
                audio[clip.id] = files.sha256_file(folder / clip.file)
    return split.assign(clips, split.relatives(clips, audio), Split(), {})


def too_small(listing: Listing, folder: Path) -> list[str]:
    """The classes that cannot be both trained and tested on, if two others can."""
    counts = Counter(clip.label for clip in listing.clips)
    few = {label for label in counts if counts[label] < _FEWEST_CLIPS}
    tied: set[str] = set()
    while len(counts.keys() - few - tied) >= 2:
        clips = [clip for clip in listing.clips if clip.label not in few and clip.label not in tied]
        splits = assign(clips, folder)
        reached = {(clip.label, splits[clip.id]) for clip in clips}
        absent = {c.label for c in clips if not {(c.label, "train"), (c.label, "test")} <= reached}
        if not absent:
            apart = "the dataset's own split" if listing.has_own_split else "their groups"
            causes = (few, "too small to split"), (tied, f"kept from train or test by {apart}")
            for labels, why in causes:
                if shown := [
                    f"{name} ({counted(counts[name], 'clip')})" for name in sorted(labels)
                ]:
                    more = f" and {len(shown) - 20:,} more" if len(shown) > 20 else ""
                    listing.notes.append(
                        f"Left out under dataset.classes, as {why}: {', '.join(shown[:20])}{more}."
                    )
            return sorted(few | tied)
        tied |= absent
    return []


def pair(
    counts: Counter[str], training: Mapping[str, int], background: str | None
) -> tuple[str, str]:
    """The victim and the target: the rarest class with enough training clips, and the commonest."""
    target, *others = (label for label, _ in counts.most_common())
    others = [label for label in others if label != background] or others
    enough = [label for label in others if training[label] >= _FEWEST_VICTIMS]
    return enough[-1] if enough else max(others, key=training.__getitem__), target


def flips(rate: float, clips: int) -> int:
    """How many labels a rate flips in a dataset of `clips`."""
    return math.floor(Fraction(str(rate)) * clips)


def rates(clips: int, victims: int) -> list[float]:
    """The study's, if each flips some of the victim's training clips and none over half of them.

    Otherwise rates that flip an eighth, a quarter and a half of them.
    """
    if flips(_STUDY_RATES[0], clips) and 2 * flips(_STUDY_RATES[-1], clips) <= victims:
        return list(_STUDY_RATES)
    found = []
    for count in sorted({max(1, victims // part) for part in (8, 4, 2)}):
        shortest = (-(-count * 10**digits // clips) / 10**digits for digits in range(1, 12))
        found.append(next(rate for rate in shortest if flips(rate, clips) == count))
    return found
