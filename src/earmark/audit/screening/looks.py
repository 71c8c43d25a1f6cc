"""Two looks at a batch's labels, and what each finds on a pair of classes.

1. The approved clips alone score the batch, which shows a source whose victims are all flipped.
2. The rest of the batch helps, with each clip held out. That hears a new source far better, and
   shows scattered flips. It can only add suspicion, so a batch cannot vouch for itself.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from earmark.audit.mixture import LEAST_RATE
from earmark.audit.screening.drift import LEAST_SOURCE, POOLED, Drift
from earmark.audit.screening.source import Limits, weigh
from earmark.ridge.clips import Floats, Indices
from earmark.ridge.labelled import gather
from earmark.ridge.regression import Hat

# The log of the odds against an attack, before they are shared out among the pairs.
AGAINST_FIRST, AGAINST_SECOND = 3.0, 1.7
# In the first look, if the victim has next to no clips under its own label. That is less telling
# of a batch from few sources, so the second figure is added, divided by their number.
AGAINST_MISSING, AGAINST_FEW_SOURCES = -0.4, 1.2
# In the first look, a source of which only a part of the victims seem flipped has likelier drifted.
AGAINST_PART = 6.0
WHOLE = 0.4  # of the share that the victim has of both classes in the approved clips
DOUBT = -3.8, -2.5  # log-odds above 0 name a pair, and above these they leave a doubt
LEAST_GAIN = 1.5  # of some source, for either. The odds alone may rest on a missing class
ATTACKED_SOURCES = 0.3  # the share of the sources that an attack is taken to reach, if not just one
# In the second look flips vouch for each other, which draws their heap towards the target.
LIMITS = Limits(clips=30, margin=0.3), Limits(clips=150, margin=-0.3)
MOST_VICTIMS = 4  # that are tried for one source and label
WIDEST = 1.8  # classes whose margins spread further than this are not told apart at all
UNLIKELY = -6.0  # the gain of clips of which none sounds like the victim


@dataclass(frozen=True)
class Finding:
    """What one look finds on one victim and target."""

    victim: int
    target: int
    look: int  # 0 or 1
    odds: float  # the log of the odds of an attack
    flipped: Floats  # for each clip of the batch, its chance of being a flip if any are
    rate: float  # the share of the batch's victims that this makes

    @property
    def named(self) -> bool:
        """Whether the attack is both sure and large enough."""
        return self.odds >= 0 and self.rate >= LEAST_RATE

    @property
    def doubtful(self) -> bool:
        """Whether the batch cannot be called clear."""
        return self.odds >= DOUBT[self.look]

    @property
    def belief(self) -> float:
        """What the flips' chances count for. A mere doubt ranks its clips high, and flags none."""
        return float(max(special.expit(self.odds), special.expit(self.odds - DOUBT[self.look]) / 2))


class _Part(NamedTuple):
    """One source's clips with the target's label, as one look sees them."""

    members: Indices
    gain: float
    chances: Floats
    whole: bool  # whether the flips would be most of that source's victims


@dataclass(frozen=True)
class Batch:
    """Labelled clips that the approved model has scored."""

    alone: Floats  # [clip, class], from the approved clips alone
    hat: Hat  # of the batch's clips, in the model that has the approved clips too
    classes: Indices
    sources: Indices
    approved: Indices  # how many approved clips each class has
    drifts: tuple[Drift, Drift]  # of an approved group held out, and of one clip held out

    @cached_property
    def helped(self) -> Floats:
        """[clip, class], from the approved clips and all the other clips of the batch."""
        targets = np.eye(self.alone.shape[1], dtype=np.float32)[self.classes]
        return self.alone + self.hat.held_out(targets - self.alone)

    @cached_property
    def sizes(self) -> Indices:
        """How many clips carry each label."""
        return np.bincount(self.classes, minlength=self.alone.shape[1])

    @cached_property
    def _parts(self) -> dict[int, dict[int, Indices]]:
        """The clips of each label, by their source."""
        return {
            int(self.classes[members[0]]): {
                int(self.sources[members[part[0]]]): members[part]
                for part in gather(self.sources[members])
            }
            for members in gather(self.classes)
        }

    def candidates(self) -> set[tuple[int, int]]:
        """For each source and label, the victims that some of its clips sound like."""
        found = set()
        for target, parts in self._parts.items():
            for members in parts.values():
                for scores in self.alone[members], self.helped[members]:
                    lead = scores - scores[:, target, None] - self.drifts[0].mean[target]
                    likest = np.argsort(-np.square(lead.clip(0)).sum(0), kind="stable")
                    found |= {(int(victim), target) for victim in likest[:MOST_VICTIMS]}
        return {(victim, target) for victim, target in found if victim != target}

    def examine(self, victim: int, target: int) -> Iterator[Finding]:
        """The finding of each look that has something to see."""
        pairs = (len(self.sizes) - 1) * len(self._parts)
        for look in 0, 1:
            if not (weighed := list(self._weigh(look, victim, target))):
                continue
            gains = np.array([each.gain for each in weighed])
            gain, reached = _across_sources(gains)
            flipped, in_whole = np.zeros(len(self.classes)), 0.0
            for each, chance in zip(weighed, reached, strict=True):
                flipped[each.members] = chance * each.chances
                in_whole += flipped[each.members].sum() if each.whole else 0
            against = (AGAINST_FIRST, AGAINST_SECOND)[look] + np.log(pairs)
            if (missing := 2 * self.sizes < in_whole)[victim]:
                against = AGAINST_MISSING + AGAINST_FEW_SOURCES / len(np.unique(self.sources))
                against += np.log(missing.sum() * len(self._parts))
            elif look == 0:  # Honest sources drift together where the approved data has a gap.
                gain = min(gain, _of_one_source(gains))
            if look == 0:  # A rare class is the likelier victim, since fewer flips undo it.
                against += np.log(self.approved[victim] / self.approved[target]).clip(-1, 1)
            rate = flipped.sum() / max(1.0, flipped.sum() + self.sizes[victim])
            odds = gain - float(against)
            if max(each.gain for each in weighed) < LEAST_GAIN:
                odds = min(odds, DOUBT[look] - 1)
            yield Finding(victim, target, look, odds, flipped, float(rate))

    def _weigh(self, look: int, victim: int, target: int) -> Iterator[_Part]:
        usual = self.approved[victim] / self.approved[[victim, target]].sum()
        scores = self.helped if look else self.alone
        for source, members in self._parts.get(target, {}).items():
            siblings = self._parts.get(victim, {}).get(source, members[:0])
            if look and len(siblings) < LEAST_SOURCE - 1:
                continue
            # Clips from many small groups have nobody of their own source to help them.
            drift = self.drifts[0 if source == POOLED else look]
            spreads = drift.spread(target, victim), drift.spread(victim, target)
            if max(each.within for each in spreads) > WIDEST:
                continue
            margins = drift.margins(scores[members], victim, target)
            if margins.max() < LIMITS[look].margin - max(0.3, spreads[1].within / 2):
                yield _Part(members, UNLIKELY, np.zeros(len(members)), whole=False)
                continue
            found = weigh(
                margins,
                drift.margins(scores[siblings], victim, target),
                *spreads,
                LIMITS[look],
            )
            chances = found.flip_chances()
            whole = not look and chances.sum() > max(
                WHOLE * usual * len(members), 0 if source == POOLED else 2 * len(siblings)
            )
            drifted = not (look or whole or source == POOLED)
            yield _Part(members, found.gain - (AGAINST_PART if drifted else 0), chances, whole)


def _across_sources(gains: Floats) -> tuple[float, Floats]:
    """The gain of an attack on at least one source, and each one's chance of being reached."""
    odds = ATTACKED_SOURCES * np.exp(np.clip(gains, -30, 30))
    some, prior = np.log1p(odds).sum(), len(gains) * np.log1p(ATTACKED_SOURCES)
    several = some + np.log(np.expm1(-some) / np.expm1(-prior)) - prior
    either = np.logaddexp(_of_one_source(gains), several) - np.log(2)
    return float(either), odds / (1 + odds) / -np.expm1(-some)


def _of_one_source(gains: Floats) -> float:
    return float(special.logsumexp(gains) - np.log(len(gains)))
