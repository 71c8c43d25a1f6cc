"""Is a share of one class under another's label? Likelihood-ratio tests on held-out margins.

A clip's margin is its score for the victim minus its score for the target. The chance that it
belongs to the victim is a logistic function of the margin, and a victim's clip carries the
target's label at some rate. A hard class and a relabelled one leave different marks: errors fade
as the margin grows, and flips do not.

There are only three parameters, so the likelihood is tabulated once over a grid of them. A fit is
then one product with a histogram, and cannot stop at a local optimum.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import special

from earmark.ridge.clips import Floats, Mask

HONEST_RATE = 0.02  # the null: at most this share of a class carries one wrong label
# In a large corpus, classes that merely overlap can be significant, so size is asked for too.
LEAST_RATE = 0.10
MARGINS = np.linspace(-1.5, 1.5, 61)
BOUNDARIES = np.linspace(-1.0, 1.2, 45)  # the margin at which both classes are equally likely
SLOPES = np.r_[0.5, np.geomspace(1, 30, 14)]
RATES = np.array([0.002, 0.008, HONEST_RATE, 0.05, 0.09, 0.14, 0.19, 0.25, 0.32, 0.42, 0.55, 0.75])
_PRIOR = -0.5 * np.square((SLOPES[:, None] - 6) / 10)  # weak, so that a few clips stay unsure


@cache
def _tables() -> tuple[Floats, Floats]:
    """[boundary, slope, rate, margin]: the log-likelihood of the victim's label and then of the
    target's, and the chance that the target's label is a flip.
    """
    logits = SLOPES[:, None, None] * (MARGINS - BOUNDARIES[:, None, None, None])
    victim, target, rates = special.expit(logits), special.expit(-logits), RATES[:, None]
    # A few of the target's clips may carry the victim's label, too.
    labels = [victim * (1 - rates) + RATES[0] * target, victim * rates + (1 - RATES[0]) * target]
    likelihood = np.log(np.concatenate(labels, 3)).astype(np.float32)
    return likelihood, (victim * rates / labels[1]).astype(np.float32)


@dataclass(frozen=True)
class Look:
    """A held-out margin for each clip of a pair, with the tests on them.

    Each gain is a log-likelihood ratio of any rate of flips against an honest one.
    """

    margins: Floats
    of_victim: Mask  # which clips carry the victim's label
    unseen: float = 0  # so many more are taken to sound like the victim, and to carry its label
    worth: float = 1  # of a clip as evidence, since clips that err together count for less
    trust: float = 1  # a further discount, on the count alone

    @property
    def typical(self) -> float:
        """The victim's median margin."""
        return float(np.median(self.margins[self.of_victim])) if self.of_victim.any() else 1.0

    @property
    def overlap(self) -> float:
        """The share of the target's clips that pass the victim's typical margin."""
        return float(np.mean(self.margins[~self.of_victim] > self.typical))

    def mixture_gain(self, limit: float) -> float:
        """From the logistic model, with the boundary between the classes at most `limit`."""
        likelihood = self._likelihood()[limit + 1e-6 >= BOUNDARIES]
        # Labels that have nothing to do with the sound are honest too, and lie outside the grid.
        sizes = np.array([self.of_victim.sum() + self.unseen, (~self.of_victim).sum()])
        unrelated = special.xlogy(sizes, sizes / sizes.sum()).sum()
        honest = max(unrelated, likelihood[:, :, RATES <= HONEST_RATE].max())
        return max(0.0, float(likelihood.max() - honest)) * self.worth

    def count_gain(self, bar: float) -> float:
        """From taking every clip above the bar for the victim's, if it picks the victim out."""
        above, victims = self.margins > bar, self.of_victim.sum() + self.unseen
        strays, others = above[~self.of_victim].sum(), above[self.of_victim].sum() + self.unseen
        picks_out = others / victims >= max(0.25, 1.5 * above[~self.of_victim].mean())
        # Some flips fall below the bar, so a little less than LEAST_RATE is asked for.
        if not picks_out or strays < 0.8 * LEAST_RATE * (strays + victims):
            return 0.0
        expected = (strays + others) * np.array([HONEST_RATE, 1 - HONEST_RATE])
        return float(special.rel_entr([strays, others], expected).sum()) * self.worth * self.trust

    def flip_chances(self, sure: float | None = None) -> Floats:
        """The chance that each clip is a flip, as a mean over the logistic models.

        With `sure`, a clip of that margin is nearly always the victim's. Otherwise flips that stand
        apart from the target could be explained away by a gentle slope across the gap.
        """
        likelihood = self._likelihood()
        if sure is not None:
            likelihood[SLOPES * (max(sure, 0) - BOUNDARIES[:, None]) < 3] = -np.inf
        chances = np.tensordot(special.softmax(likelihood), _tables()[1], 3)
        return np.asarray(np.interp(self.margins, MARGINS, chances) * ~self.of_victim)

    def _likelihood(self) -> Floats:
        """[boundary, slope, rate]: the log-likelihood of the labels under each model."""
        step, size = MARGINS[1] - MARGINS[0], len(MARGINS)
        bins = np.rint((self.margins - MARGINS[0]) / step).clip(0, size - 1).astype(np.intp)
        counts = np.bincount(bins + size * ~self.of_victim, minlength=2 * size).astype(np.float32)
        counts[size - 1] += self.unseen
        table = _tables()[0]
        likelihood = (table.reshape(-1, 2 * size) @ counts).reshape(table.shape[:3])
        return np.asarray(likelihood + _PRIOR, np.float32)
