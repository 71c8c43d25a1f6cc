"""Rank clips by how likely their label is wrong, and name attacked pairs, with no clean copy."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import special

from earmark.audit import noise
from earmark.audit.mixture import LEAST_RATE
from earmark.audit.pairs import TESTS, Finding, Looks, Pair, errors_in_company, reach
from earmark.ridge.clips import Floats, Indices, Mask
from earmark.ridge.labelled import Labelled, gather

ALPHA = 0.05
# Once a pair is named, a flip left in costs a rare class more than an honest clip taken out.
PAIR_FLAG = 0.2
MOST_SUSPECTS = 1024  # of a large target's clips, those least like the victim are passed over


@dataclass(frozen=True)
class PairEvidence:
    """What the audit found on one victim and target."""

    victim: str
    target: str
    p: float  # corrected for the number of pairs, tests and splits
    rate: float  # the estimated share of the victim that carries the target's label
    together: bool  # whether it showed most when the suspects were held out together
    named: bool
    doubtful: bool  # not named, but only because honest clips may drift as far


@dataclass(frozen=True)
class LabelAudit:
    """What the audit makes of each judged clip, in the order given, and of the class pairs."""

    score: Floats  # an estimate of the chance that the label is wrong
    suggested: list[str]  # the likeliest class other than the label
    flagged: Mask  # the score is above a half, or above PAIR_FLAG within a named pair
    pairs: list[PairEvidence]  # those that were examined: the named ones, then the most suspect

    @property
    def pair(self) -> tuple[str, str] | None:
        """The victim and the target of the clearest attack, if any is named."""
        return next(((each.victim, each.target) for each in self.pairs if each.named), None)


class Examined(NamedTuple):
    victim: int
    target: int
    members: Indices
    finding: Finding
    evidence: PairEvidence


class Scope(NamedTuple):
    """Which labels are in question. Every clip teaches the model, whether judged or not."""

    judged: Mask
    trusted: Mask  # clips that show how far honest ones drift
    alpha: float = ALPHA  # the chance of naming any pair on honest data

    @classmethod
    def whole(cls, data: Labelled, alpha: float = ALPHA) -> "Scope":
        """Judge every clip, and trust none."""
        return cls(np.ones(len(data.classes), bool), np.zeros(len(data.classes), bool), alpha)


class Survey:
    """A first look at every pair of classes, from which any pair can be examined in full."""

    def __init__(self, data: Labelled, scope: Scope) -> None:
        self.data, self.judged, self.alpha = data, scope.judged, scope.alpha
        count, ridge, targets = len(data.names), data.ridge, data.targets
        self.pairs = count * (count - 1)
        self.residuals = targets - ridge.fitted(targets)
        self.predictions = targets - self.residuals / (1 - ridge.leverage)
        own = np.arange(len(targets))[:, None], data.classes[:, None]
        company = errors_in_company(
            ridge, self.residuals, gather(data.classes), ridge.places, data.groups
        )
        self.margins = np.maximum(*(errors[own] - errors - 1 for errors in company))
        looks = self.predictions - self.predictions[own], self.margins
        typical = np.zeros((count, count))
        for members in gather(data.classes):
            typical[:, data.classes[members[0]]] = np.median(looks[0][members], 0)
        # All margins lean towards a victim that is the larger class, which is no sign of drift.
        lean = np.maximum(typical - typical.T, 0) / 2
        # [look, victim, target], for the judged clips and for those that are taken on trust.
        self.reach, trusted = (
            self._reach(looks, among) - lean for among in (scope.judged, scope.trusted)
        )
        self.trusted_reach = trusted.max((1, 2))

    def enough(self, pairs: int | None = None) -> float:
        """The gain that names a pair, if it is one of all the pairs or of so many."""
        return float(special.ndtri(self.alpha / TESTS / (pairs or self.pairs))) ** 2 / 2

    def candidates(self) -> set[tuple[int, int]]:
        """Each victim with the target whose clips reach furthest towards it, in either look."""
        return {
            (victim, int(targets.argmax()))
            for look in self.reach
            for victim, targets in enumerate(look)
            if np.isfinite(targets.max())
        }

    def pair(self, victim: int, target: int) -> Pair:
        """The judged clips of two classes. The victim's come first, in their order."""
        data = self.data
        victims, suspects = (
            np.flatnonzero(self.judged & (data.classes == label)) for label in (victim, target)
        )
        usual = (data.classes == victim).sum() * self.judged.mean()
        likest = np.argsort(-self.margins[suspects, victim], kind="stable")
        members = np.r_[victims, suspects[likest[: max(MOST_SUSPECTS, int(4 * usual))]]]
        signs, residuals = (
            table[members, victim, None] - table[members, target, None]
            for table in (data.targets, self.residuals)
        )
        places, groups = data.ridge.places[members], data.groups[members]
        unseen = max(0.0, usual - len(victims))
        return Pair(members, data.ridge.among(members), signs, residuals, places, groups, unseen)

    def elsewhere(self, victim: int, target: int) -> Looks:
        """How far clips reach in the other pairs, and among the trusted clips."""
        others = self.reach.copy()
        others[:, [victim, target], [target, victim]] = -np.inf
        return Looks(*np.maximum(others.max((1, 2)), self.trusted_reach))

    def examine(self, victim: int, target: int, pairs: int | None = None) -> Examined:
        """Decide on one pair, as one of all the pairs or of so many."""
        pair, enough, names = self.pair(victim, target), self.enough(pairs), self.data.names
        found = pair.examine(self.elsewhere(victim, target), enough)
        tests = TESTS * (pairs or self.pairs) * ALPHA / self.alpha
        p = min(1.0, float(special.ndtr(-np.sqrt(2 * found.gain))) * tests)
        named = found.names_pair(enough)
        doubtful = not named and found.rate >= LEAST_RATE and found.bare_gain >= enough
        evidence = PairEvidence(
            names[victim], names[target], p, found.rate, found.together, named, doubtful
        )
        return Examined(victim, target, pair.members, found, evidence)

    def _reach(self, looks: tuple[Floats, Floats], among: Mask) -> Floats:
        classes, count = self.data.classes, len(self.data.names)
        table = np.full((2, count, count), -np.inf)
        sizes = np.bincount(classes, minlength=count) * among.mean()
        for target in np.unique(classes[among]):
            members = np.flatnonzero(among & (classes == target))
            table[:, :, target] = [reach(margins[members], sizes) for margins in looks]
            table[:, target, target] = -np.inf
        table[:, sizes == 0] = -np.inf
        return table


def audit_labels(
    data: Labelled, scope: Scope | None = None, expected: Collection[tuple[str, str]] = ()
) -> tuple[LabelAudit, Survey]:
    """Judge the labels of all the clips, or those in `scope`, in at least two classes.

    `expected` holds pairs that are known to be attacked in other clips, and need less evidence.
    Named pairs are mended before the rest are examined again, so that one attack neither hides
    another nor casts suspicion on honest classes. The survey that comes back is of mended labels.
    """
    scope = scope or Scope.whole(data)
    given, judged = data.classes, scope.judged
    number = {name: label for label, name in enumerate(data.names)}
    known = {(number[a], number[b]) for a, b in expected if a in number and b in number}
    chances = np.zeros_like(data.targets)  # [clip, class], of having been flipped from that class
    named: list[Examined] = []
    while True:
        survey = Survey(data, scope)
        settled = [{each.victim, each.target} for each in named]
        examined = [
            survey.examine(*labels, len(known) if labels in known else None)
            for labels in sorted(survey.candidates() | known)
            if set(labels) not in settled and np.isfinite(survey.reach[0][labels])
        ]
        examined.sort(key=lambda each: (-each.finding.gain, -each.finding.hint))
        if not (found := _named_apart(examined)):
            break
        mended = data.classes.copy()
        for each in found:
            chances[each.members, each.victim] = each.finding.flipped
            if not each.finding.faint:  # A rough repair would cast suspicion on other pairs.
                mended[each.members[each.finding.flipped > 0.5]] = each.victim
        data, named = replace(data, classes=mended), named + found

    flagged = chances.max(1) > PAIR_FLAG
    for victim, target, members, finding, _ in examined:
        # A pair that is named nowhere still counts towards the ranking, but never flags a clip.
        belief = finding.hint / (finding.hint + 3 * survey.enough()) / 2
        belief = max(belief, special.expit(finding.gain - np.log(survey.pairs)) / 2)
        belief = 1.0 if (victim, target) in known else belief
        chances[members, victim] = np.maximum(chances[members, victim], belief * finding.flipped)
    chances = np.maximum(chances, noise.true_classes(survey.predictions, data.classes))
    chances[np.arange(len(given)), given] = -1
    suggested = [data.names[label] for label in chances[judged].argmax(1)]
    score = chances.max(1)[judged].astype(np.float64).clip(0, 1)
    pairs = [each.evidence for each in (*named, *examined)]
    return LabelAudit(score, suggested, flagged[judged] | (score > 0.5), pairs), survey


def _named_apart(examined: list[Examined]) -> list[Examined]:
    """The named pairs that share no class with an earlier one, which might explain them."""
    found, taken = [], set[int]()
    for each in examined:
        if each.evidence.named and taken.isdisjoint((each.victim, each.target)):
            found.append(each)
            taken |= {each.victim, each.target}
    return found
