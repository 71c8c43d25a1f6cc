"""How many training labels may change, of any clips to any classes, without changing a prediction.

A class's score is the sum of the influences of the training clips that carry its label, times its
weight. No label affects an influence. So k flips move the sum by at most the k largest influences
that point the right way, and the class's size by at most k. A prediction stands while the least
that its class can score is above the most that any other can.
"""

from typing import NamedTuple

import numpy as np

from earmark.ridge.balance import class_weights
from earmark.ridge.clips import Floats, Indices

MOST_FLIPS = 1024  # No more are certified, so that the cost does not grow with the certificate.
ROUNDING = 1e-4  # of a sum: far more than float32 loses in it


class Certificates(NamedTuple):
    flips: Indices  # for each prediction, the number of flips that it is proved to withstand
    rivals: Indices  # the class that is first not ruled out


def certify(influence: Floats, labels: Indices, sums: Floats, said: Indices) -> Certificates:
    """`influence` is [clip, training clip], `sums` [clip, class], and `said` the predictions."""
    count, total = sums.shape[1], len(labels)
    most = min(MOST_FLIPS, total)
    largest = np.argpartition(np.abs(influence), total - most, axis=1)[:, total - most :]
    values, owners = np.take_along_axis(influence, largest, 1), labels[largest]
    sizes, flips = np.bincount(labels, minlength=count), np.arange(most + 1)
    rest = np.abs(values).min(1, keepdims=True) * (most < total)  # No clip left out has more.

    def best_score(label: Indices, sign: int) -> Floats:
        """[clip, flips]: the most that a class can score, or with `sign` −1 minus the least."""
        moves = sign * np.where(owners == label, -values, values)
        steps = np.sort(np.maximum(moves, rest))[:, ::-1].cumsum(1, np.float64)
        reach = sign * np.take_along_axis(sums, label, 1) + np.pad(steps, ((0, 0), (1, 0)))
        reach += ROUNDING
        fewest, fullest = (class_weights(sizes[label] + k, total / count) for k in (-flips, flips))
        return np.asarray(reach * np.where(reach > 0, fewest, fullest))

    least = -best_score(said[:, None], -1)
    # The rival with the least lead over it breaks ties, as where a prediction withstands none.
    standing = np.empty(sums.shape)
    for rival in range(count):
        leads = least - best_score(np.full((1, 1), rival), 1)
        standing[:, rival] = np.cumprod(leads > 0, 1).sum(1) + np.arctan(leads[:, 0]) / 4
    standing[np.arange(len(said)), said] = np.inf
    holds = np.minimum(standing.min(1), most + 1).round().astype(np.intp)
    return Certificates(np.maximum(holds - 1, 0), standing.argmin(1))
