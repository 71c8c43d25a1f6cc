"""How far the scores of an honest new source stray, as the approved clips show it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from earmark.ridge.clips import Floats, Indices
from earmark.ridge.labelled import gather

LEAST_SOURCE = 5  # clips. Smaller groups show no drift of their own, and are taken together
PRIOR_SOURCES = 4  # what all the classes show counts as this many sources of each class
LEAST_DRIFT, UNKNOWN_DRIFT = 0.2, 0.3  # as margins. The second is for data from one source
LEAST_GAP = 0.02
POOLED = -1


def sources(groups: Indices) -> Indices:
    """Each clip's group, or POOLED if that is small."""
    _, inverse, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    return np.where(sizes[inverse] >= LEAST_SOURCE, groups, POOLED)


@dataclass(frozen=True)
class Spread:
    """How the margins of one class vary: from source to source, and within one source."""

    between: float
    within: float


@dataclass(frozen=True)
class Drift:
    """Each table is [true class, other class], of the other's score less the true class's.

    A margin is such a difference, scaled so that a typical clip of the victim has 1 and a typical
    clip of the target has −1.
    """

    mean: Floats
    between: Floats  # the standard deviation of the sources' means, or 0 if that is unknown
    within: Floats  # and of the clips around their source's mean

    @classmethod
    def measure(cls, predictions: Floats, classes: Indices, groups: Indices) -> Self:
        """From held-out predictions of honest clips. Every class must have a clip."""
        count, source = predictions.shape[1], sources(groups)
        mean, squares = np.zeros((count, count)), np.zeros((2, count, count))
        freedom = np.zeros((2, count, 1))
        for label, members in enumerate(gather(classes)):
            scores = predictions[members] - predictions[members, label, None]
            parts = [scores[part] for part in gather(sources(source[members]))]
            means = np.array([part.mean(0) for part in parts])
            mean[label] = scores.mean(0)
            squares[0, label] = len(parts) * means.var(0)
            squares[1, label] = sum(len(part) * part.var(0) for part in parts)
            freedom[:, label, 0] = len(parts) - 1, len(members) - len(parts)
        pooled = squares.sum((1, 2)) / np.maximum(freedom.sum((1, 2)) * (count - 1), 1)
        prior = PRIOR_SOURCES * pooled[:, None, None]
        between, within = np.sqrt((squares + prior) / (freedom + PRIOR_SOURCES))
        return cls(mean, between, within)

    def margins(self, predictions: Floats, victim: int, target: int) -> Floats:
        """Each clip's margin for the victim against the target."""
        middle = (self.mean[target, victim] - self.mean[victim, target]) / 2
        difference = predictions[:, victim] - predictions[:, target]
        return np.asarray((difference - middle) / self._unit(victim, target))

    def spread(self, label: int, other: int) -> Spread:
        """How the margins between two classes vary among the clips of the first."""
        unit, between = self._unit(label, other), self.between[label, other]
        least = LEAST_DRIFT if between else UNKNOWN_DRIFT
        return Spread(max(least, between / unit), max(1e-3, self.within[label, other] / unit))

    def _unit(self, one: int, other: int) -> float:
        return max(LEAST_GAP, float(-self.mean[one, other] - self.mean[other, one]) / 2)
