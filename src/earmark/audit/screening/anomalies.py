"""Copies of approved clips, stamped clips and odd clips, and whether chance explains them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from earmark.audit.duplicates import Fingerprints, find_duplicates
from earmark.audit.marks import MARKS
from earmark.audit.screening.delivery import Delivery
from earmark.audit.screening.drift import POOLED
from earmark.audit.screening.reasons import Reason, gathered
from earmark.audit.screening.reference import LEAST_FAMILIAR, Reference
from earmark.audit.trigger import TriggerDetector
from earmark.ridge.clips import Indices, Mask, Rows
from earmark.ridge.labelled import gather

RARE, UNUSUAL = 0.002, 0.02  # the chances below which a count is suspect, and leaves a doubt
# Clips of one source go together, so a rate is taken to be known only as well as from this many.
RATE_CLIPS = 200
SURE_COPY = 0.6  # a similarity that no chance match approaches
BLATANT, BLATANT_RATE = 2.0, 0.0005  # so many times the detector's threshold, and its honest rate
MOST_STAMPED = 0.25
UNFAMILIAR = 0.85  # of the least familiar approved clips' familiarity
APART = 0.4  # of the median familiarity of the clip's source
WHOLE_SOURCE = 0.5
_ONLY_DRAWN = MARKS["flat"], MARKS["corner"]  # A recorder's hum or hiss can leave the other marks.


class Approved(NamedTuple):
    """An approved clip, as far as a copy of it matters."""

    label: str
    split: str
    gone: bool  # whether its sound has left the dataset


class Copy(NamedTuple):
    """`original` is an index among the reference's clips."""

    original: int
    similarity: float
    other_label: bool
    of_test: bool  # the original is a test clip, or the copy is one and the original is not

    @property
    def harmful(self) -> bool:
        return self.other_label or self.of_test


def chance_of(count: int, clips: int, rate: float) -> float:
    """The chance that at least `count` of `clips` honest ones are marked: a beta-binomial tail."""
    marked, plain = RATE_CLIPS * rate, RATE_CLIPS * max(1 - rate, 1e-3)
    counts = np.arange(count, clips + 1)
    ways = -np.log(clips + 1) - special.betaln(counts + 1, clips - counts + 1)
    likely = special.betaln(counts + marked, clips - counts + plain) - special.betaln(marked, plain)
    return float(np.exp(ways + likely).sum())


def copies(
    reference: Reference, approved: Sequence[Approved], delivery: Delivery
) -> tuple[dict[int, Copy], list[Reason]]:
    """For each clip that holds an approved clip's sound, the original that matters most."""
    count, found = len(approved), dict[int, Copy]()
    prints = reference.prints.joined(Fingerprints.of(delivery.clips))
    for original, at, similarity in find_duplicates(prints, since=count):
        clip = at - count
        if original >= count or not delivery.new_sound[clip]:
            continue
        ours = Approved(delivery.labels[clip], delivery.splits[clip], gone=False)
        copy = _copy(original, similarity, approved[original], ours)
        # A clip that takes the place of its original adds nothing twice.
        replaces = approved[original].gone and approved[original][:2] == ours[:2]
        if not replaces and (clip not in found or copy.harmful > found[clip].harmful):
            found[clip] = copy

    own = {(b, _copy(a, 1, approved[a], approved[b]).harmful) for a, b in reference.copies.tolist()}
    harmful = [each for each in found.values() if each.harmful]
    chance = min(
        chance_of(len(ours), int(delivery.new_sound.sum()), (len(theirs) + 1) / (count + 2))
        for ours, theirs in ((found, dict(own)), (harmful, [b for b, harms in own if harms]))
    )
    if chance >= RARE and not any(each.similarity >= SURE_COPY for each in harmful):
        return found, []
    facts = {
        "clips": len(found),
        "other_label": sum(each.other_label for each in harmful),
        "of_test": sum(each.of_test for each in harmful),
    }
    return found, [Reason("copies", "suspect" if chance < RARE else "unsure", facts)]


def _copy(original: int, similarity: float, theirs: Approved, ours: Approved) -> Copy:
    of_test = "test" in (theirs.split, ours.split)
    return Copy(original, similarity, theirs.label != ours.label, of_test)


def stamps(detector: TriggerDetector, delivery: Delivery) -> tuple[dict[int, str], list[Reason]]:
    """The mark on each clip that looks stamped.

    A backdoor ties its mark to a label, where a recorder leaves one on every label alike. So each
    label is held against the detector's own rate and against the rest of the batch.
    """
    new, scores = delivery.new_sound, detector.scores(delivery.clips)
    stamped, blatant = (new & (scores > each * detector.threshold) for each in (1, BLATANT))
    if not (where := np.flatnonzero(stamped)).size:
        return {}, []
    marks = dict(zip(where.tolist(), detector.reasons(delivery.clips[where]), strict=True))
    labels = np.unique(delivery.labels, return_inverse=True)[1]
    chance = min(
        *_chances_by_label(stamped[new], labels[new], detector.guarantee),
        *_chances_by_label(blatant[new], labels[new], BLATANT_RATE),
    )
    if chance >= UNUSUAL and len(where) <= max(2, MOST_STAMPED * new.sum()) and not blatant.any():
        return marks, []
    drawn = np.mean([mark in _ONLY_DRAWN for mark in marks.values()]) > 0.5
    suspect = chance < RARE and (drawn or not _fill_sources(stamped, delivery))
    return marks, [Reason("stamped", "suspect" if suspect else "unsure", _where(stamped, delivery))]


def _chances_by_label(marked: Mask, labels: Indices, rate: float) -> Iterator[float]:
    parts = gather(labels)
    for members in parts:
        count, others = int(marked[members].sum()), len(marked) - len(members)
        elsewhere = (marked.sum() - count) / max(1, others)
        yield len(parts) * chance_of(count, len(members), max(rate, elsewhere)) if count > 1 else 1


def odd(
    reference: Reference, rows: Rows, delivery: Delivery, judged: Mask
) -> tuple[Mask, list[Reason]]:
    """Which of the `judged` clips are unlike anything approved.

    All of a new site's clips may be unfamiliar, so only those that stand apart from their own
    source make a batch suspect.
    """
    judged, familiar = judged & delivery.new_sound, reference.familiarity(rows)
    found = judged & (familiar < UNFAMILIAR * reference.least_familiar)
    rate = max(LEAST_FAMILIAR, 1 / len(reference.classes))
    if chance_of(int(found.sum()), int(judged.sum()), rate) >= UNUSUAL:
        return found, []
    apart = sum(
        int((found[part] & (familiar[part] < APART * np.median(familiar[part]))).sum())
        for part in gather(delivery.sources)
    )
    suspect = chance_of(apart, int(judged.sum()), rate) < RARE
    return found, [Reason("odd", "suspect" if suspect else "unsure", _where(found, delivery))]


def _fill_sources(marked: Mask, delivery: Delivery) -> bool:
    """Whether the marked clips mostly make up whole sources, as those of a new site would."""
    small = delivery.sources == POOLED
    parts = (part for part in gather(delivery.sources) if small.all() or not small[part[0]])
    whole = sum(marked[part].sum() for part in parts if marked[part].mean() >= WHOLE_SOURCE)
    return bool(whole > marked.sum() / 2)


def _where(marked: Mask, delivery: Delivery) -> dict[str, object]:
    labels, groups = gathered(delivery.labels, marked), gathered(delivery.groups, marked)
    return {"clips": int(marked.sum()), "labels": labels, "groups": groups}
