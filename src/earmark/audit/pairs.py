"""The search for one class's clips under another's label.

It takes two looks at the clips that carry the target's label:

1. Each is held out alone. This shows flips that are scattered through the victim.
2. The most suspect are held out together, so that they cannot vouch for each other. The search
   for them starts by holding out runs of similar clips, and groups.

An honest speaker or site, held out as a whole, may also drift towards another class. So a look
only counts margins beyond those that clips reach elsewhere in the same data.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from earmark.audit.mixture import LEAST_RATE, Look
from earmark.ridge.clips import Floats, Indices, Mask
from earmark.ridge.labelled import gather
from earmark.ridge.regression import Hat

TESTS = 4  # on each pair
LONGEST_RUN = 128
# How many are held out in each round, for each clip with the victim's label. Flipping 26% of a
# class makes 0.35. The first rounds take more, since one flip left in vouches for many.
SUSPECTS = 1.2, 0.8, 0.55, 0.45
# Beyond this many of the victim's clips, a small misfit of the model would pass for evidence.
MOST_EVIDENCE = 1000
FAINT = 0.2  # a victim whose typical margin is below this is hardly recognised
LEAN = 0.2  # the margin that suspects must keep without their chief backers, to count in full


class Looks(NamedTuple):
    """A figure for each look."""

    alone: float
    together: float


# A margin counts against a label only above a bar. The bar is this far above what other pairs
# reach. It is also above what the pair itself reaches once its suspects are mended, by a share of
# the way to the victim's typical margin, within the two limits of ABOVE_OWN.
ABOVE_OTHERS, ABOVE_OWN, OF_THE_WAY = 0.15, (0.3, 0.55), Looks(0.4, 0.7)
NO_OTHERS = Looks(0.0, 0.1)  # is added where there are no other pairs to learn from
LOWEST_BAR = Looks(0.0, 0.25)  # as a share of the victim's typical margin
BOUNDARY_ALLOWED = Looks(0.2, 0.45)  # the mixture may always put the classes' boundary this high
MOST_OVERLAP = 1 / 6  # of the target's clips may pass the victim's typical margin


@dataclass(frozen=True)
class Finding:
    """The evidence on one pair. Each gain is a log-likelihood ratio against honest labels."""

    gain: float
    together: bool  # whether it comes from holding the suspects out together
    bare_gain: float  # of that look, if honest clips were known never to drift
    hint: float  # the same at a lower bar, where it serves only to rank
    flipped: Floats  # for each of the pair's clips, its chance of being a flip if any are
    rate: float  # the share of the victim that this makes
    faint: bool  # whether the victim is hardly recognised, so that the flips are a rough guess

    def names_pair(self, enough: float) -> bool:
        """Whether the attack is both sure and large enough."""
        return self.gain >= enough and self.rate >= LEAST_RATE


@dataclass(frozen=True)
class Pair:
    """The judged clips of two classes. Other clips act through the residuals alone."""

    members: Indices
    hat: Hat
    signs: Floats  # [clip, 1]: 1 for the victim's label, and −1 for the target's
    residuals: Floats  # of the model fitted to the signs
    places: Indices
    groups: Indices
    unseen: float  # how many fewer of the victim's clips there are than its share would give

    @property
    def of_victim(self) -> Mask:
        """Which clips carry the victim's label."""
        return np.asarray(self.signs[:, 0] > 0)

    def flip(self, which: Indices | Mask) -> "Pair":
        """A copy in which these clips carry the other label."""
        change = np.zeros_like(self.signs)
        change[which] = -2 * self.signs[which]
        residuals = self.residuals + change - self.hat.fitted(change)
        return replace(self, signs=self.signs + change, residuals=residuals)

    def examine(self, elsewhere: Looks, enough: float) -> Finding:
        """Weigh the evidence, given how far clips reach in other pairs.

        Each look gets two tests. The mixture suits classes that overlap, and the count above a bar
        suits those that do not. A gain far below `enough` may be given as less than it is.
        """
        alone, together = looks = self._weighed_looks()
        typical, of_target = np.array([look.typical for look in looks]), ~self.of_victim
        low = max(0.3 * together.typical, float(np.quantile(together.margins[of_target], 0.1)))
        suspect = of_target & (together.margins > low)
        # Margins lean to the larger class, so pairs are compared from halfway between their own.
        middle = (typical + [np.median(look.margins[of_target & ~suspect]) for look in looks]) / 2
        bars = np.maximum(middle + elsewhere + ABOVE_OTHERS, typical * LOWEST_BAR)

        mixtures = list(map(Look.mixture_gain, looks, np.maximum(bars, BOUNDARY_ALLOWED)))
        # Choosing suspects lifts their margins, which misleads where the classes are much alike.
        if together.overlap > MOST_OVERLAP:
            mixtures[1] = 0.0
        counts = [0.0, 0.0]
        if max(map(Look.count_gain, looks, bars)) >= enough / 4:  # The pair's own reach is costly.
            mended = self.flip(suspect)
            back = mended._reversed()._reach() + 2 * np.minimum(middle, 0)
            own = np.maximum(mended._reach(), back)
            step = np.clip((typical - own) * OF_THE_WAY, *ABOVE_OWN)
            bars = np.maximum(bars, own + step + np.where(np.isinf(elsewhere), NO_OTHERS, 0))
            if np.isinf(elsewhere.together):  # With two classes, the reverse is the other pair.
                reverse = self._reversed()._reach()[1] + 2 * min(middle[1], 0)
                bars[1] = max(bars[1], reverse + ABOVE_OTHERS)
            counts = list(map(Look.count_gain, looks, bars))
        gains = np.maximum(mixtures, counts).tolist()

        best = self._widened(alone, together) if gains[0] >= enough else together
        if best.typical < FAINT:  # Then choosing suspects adds more bias than it takes away.
            flipped = alone.flip_chances()
        elif best.typical < 0.5 and max(mixtures) >= enough > max(counts):
            flipped = best.flip_chances()
        else:
            flipped = best.flip_chances(sure=min(bars[1], 0.6 * best.typical))
        drift = together.count_gain(low) if together.typical >= FAINT else 0.0
        return Finding(
            gain=max(gains),
            together=gains[0] < min(enough, gains[1]),
            bare_gain=together.count_gain(max(0.5, 0.6 * together.typical)),
            hint=drift + 4 * max(together.count_gain(bars[1]), *gains),
            flipped=flipped,
            faint=best.typical < FAINT,
            rate=float(flipped.sum() / max(1.0, flipped.sum() + self.of_victim.sum())),
        )

    def _weighed_looks(self) -> tuple[Look, Look]:
        alone, together = self._looks()
        independence, lean = self._as_evidence(together)
        worth = MOST_EVIDENCE / max(MOST_EVIDENCE, int(self.of_victim.sum()))
        first = Look(alone, self.of_victim, self.unseen, worth)
        trust = float(np.clip(lean / LEAN, 0, 1))
        return first, replace(first, margins=together, worth=worth * independence, trust=trust)

    def _widened(self, alone: Look, together: Look) -> Look:
        """The second look, or a wider one if the first shows more flips than it held out."""
        suspects = int((~self.of_victim).sum())
        expected = 2 * alone.overlap * suspects
        if expected <= SUSPECTS[-1] * self._victims:
            return together
        count = int(min(1.1 * expected, 0.9 * suspects))
        margins = self._without_first(self._without_first(alone.margins, count), count)
        return replace(together, margins=margins)

    def _reversed(self) -> "Pair":
        return replace(self, signs=-self.signs, residuals=-self.residuals, unseen=0)

    def _reach(self) -> Floats:
        """In each look, how far the target's clips go towards the victim."""
        if self.of_victim.all():
            return np.full(2, -np.inf)
        return reach(np.transpose(self._looks())[~self.of_victim], np.full(2, self._victims))

    @property
    def _victims(self) -> float:
        return float(self.of_victim.sum() + self.unseen)

    def _looks(self) -> tuple[Floats, Floats]:
        return self._alone(self.residuals), self._together()

    def _alone(self, residuals: Floats) -> Floats:
        return np.asarray(self.signs - residuals / (1 - self.hat.leverage))[:, 0]

    def _together(self) -> Floats:
        suspects = np.flatnonzero(~self.of_victim)
        errors = errors_in_company(self.hat, self.residuals, [suspects], self.places, self.groups)
        margins = (self.signs - np.minimum(*errors))[:, 0]
        for share in SUSPECTS:
            least = min(int(share * self._victims), len(suspects) // 2)
            plain = int(1.2 * (margins[suspects] > BOUNDARY_ALLOWED.together).sum())
            margins = self._without_first(margins, max(least, plain))
        return margins

    def _without_first(self, margins: Floats, count: int) -> Floats:
        """Each clip's margin from the model that lacks it and the `count` chief suspects."""
        out = self._chief(margins, count)
        # Leaving clips out is the same as giving them the targets that the others predict.
        change = np.zeros_like(self.signs)
        change[out] = -self.hat.leave_group_out_errors(out, self.residuals)
        margins = self._alone(self.residuals + change - self.hat.fitted(change))
        margins[out] = (self.signs + change)[out, 0]
        return margins

    def _chief(self, margins: Floats, count: int) -> Indices:
        suspects = np.flatnonzero(~self.of_victim)
        return suspects[np.argsort(-margins[suspects], kind="stable")[: max(1, count)]]

    def _as_evidence(self, margins: Floats) -> tuple[float, float]:
        """Two checks on the chief suspects of the second look.

        Similar clips err together, so each is worth one over the design effect of the ridge's
        errors. And their mean margin should stay positive without the victim's clips that back
        them most: one voice may be all that they share, or those may be the mislabelled ones.
        """
        suspects, victims = np.flatnonzero(~self.of_victim), np.flatnonzero(self.of_victim)
        chief = self._chief(margins, min(2 * LONGEST_RUN, max(2, int(self._victims) // 5)))
        rows = self.hat.rows[chief]
        covariance = np.linalg.inv(np.eye(len(rows), dtype=np.float32) - rows @ rows.T)
        spread = np.sqrt(np.diag(covariance))
        independence = min(1.0, float(len(rows) / (covariance / spread / spread[:, None]).sum()))
        pull = self.hat.rows @ (rows.T @ covariance.sum(1))
        # A victim that is well recognised can spare more of its clips.
        spared = np.clip(Look(margins, self.of_victim).typical / 2, 0.25, 0.5) * len(victims)
        backers = victims[np.argsort(-pull[victims], kind="stable")[: int(spared)]]
        others = np.setdiff1d(suspects[margins[suspects] > 0], chief)
        out = np.r_[chief, others, backers]
        errors = self.hat.leave_group_out_errors(out, self.residuals)[: len(chief)]
        return independence, float(np.mean(self.signs[chief] - errors))


def errors_in_company(
    hat: Hat, residuals: Floats, classes: list[Indices], places: Indices, groups: Indices
) -> tuple[Floats, Floats]:
    """Each clip's errors when it is left out with others of its class: similar ones, and its group.

    `classes` holds the clips of each class that is wanted. Runs of similar clips are cut in two
    ways, so that no clip is always at the end of one.
    """
    runs: tuple[list[Indices], list[Indices]] = [], []
    grouped = []
    for members in classes:
        line = members[np.argsort(places[members])]
        length = min(LONGEST_RUN, -(-len(line) // 4))
        for cut, first in zip(runs, (length, max(1, length // 2)), strict=True):
            cut += np.split(line, range(first, len(line), length))
        for group in gather(groups[line]):
            grouped += [
                line[group[first : first + LONGEST_RUN]]
                for first in range(0, len(group), LONGEST_RUN)
            ]
    one, other, by_group = (hat.leave_each_out_errors(cut, residuals) for cut in (*runs, grouped))
    return (one + other) / 2, by_group


def reach(margins: Floats, victims: Floats | Indices) -> Floats:
    """How far one label's clips go towards each victim, from their margins: [clip, victim].

    It is the mean margin of the first few, as many as a fifth of that victim's clips.
    """
    counts = np.minimum(np.maximum(victims // 5, 3), -(-len(margins) // 2)).astype(np.intp)
    totals = np.cumsum(-np.sort(-margins, axis=0)[: counts.max()], axis=0)
    return np.asarray(totals[counts - 1, np.arange(len(counts))] / counts)
