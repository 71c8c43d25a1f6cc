"""How many training labels may change, of any clips to any classes, without changing a prediction.

A class's score is the sum of the influences of the training clips that carry its label, times a
weight that follows from its size. No label affects an influence. So if some clips leave a class and
others join it, its new size is known, and its sum moves by at most the largest influences of so
many clips inside it and outside it. A prediction stands while the least that its class can score
is above the most that any other can.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from earmark.ridge.balance import class_weights
from earmark.ridge.clips import Floats, Indices

MOST_FLIPS = 1024  # No more are certified, so that the cost does not grow with the certificate.
ROUNDING = 1e-4  # of a sum: far more than float32 loses in it
COARSENESS = 8  # Counts of clips are tried in ranges, each an eighth as wide as its start.


class Certificates(NamedTuple):
    flips: Indices  # for each prediction, the number of flips that it is proved to withstand
    rivals: Indices  # the class that is first not ruled out


class _Cases(NamedTuple):
    """Each pair of a range of leavers and a range of joiners, by the flips that it needs."""

    leave: Indices  # [2, case]: the fewest and the most
    join: Indices
    flips: Indices  # each number of flips at which more cases become possible
    starts: Indices  # where those cases start


@cache
def _cases(most: int) -> _Cases:
    edges = [0]
    while edges[-1] <= most:
        edges.append(edges[-1] + max(1, edges[-1] // COARSENESS))
    ranges = np.array([edges[:-1], np.minimum(np.array(edges[1:]) - 1, most)])
    leave, join = np.repeat(ranges, ranges.shape[1], 1), np.tile(ranges, ranges.shape[1])
    needed = leave[0] + join[0]
    order = np.argsort(needed)[: (needed <= most).sum()]
    return _Cases(leave[:, order], join[:, order], *np.unique(needed[order], return_index=True))


def certify(influence: Floats, labels: Indices, sums: Floats, said: Indices) -> Certificates:
    """`influence` is [clip, training clip], `sums` [clip, class], and `said` the predictions."""
    count, total = sums.shape[1], len(labels)
    most = min(MOST_FLIPS, total)
    largest = np.argpartition(np.abs(influence), total - most, axis=1)[:, total - most :]
    values, owners = np.take_along_axis(influence, largest, 1), labels[largest]
    rest = np.abs(values).min(1, keepdims=True) * (most < total)  # No clip left out has more.
    sizes, cases = np.bincount(labels, minlength=count), _cases(most)

    def best_score(label: int, sign: int, clips: Indices | slice) -> Floats:
        """[clip, cases.flips]: the most that a class can score, or for sign −1 minus the least."""
        inside, signed = owners[clips] == label, sign * values[clips]
        reach = sign * sums[clips, label, None] + ROUNDING
        for moves, moved in (-signed * inside, cases.leave), (signed * ~inside, cases.join):
            steps = np.sort(np.maximum(moves, rest[clips]))[:, ::-1].cumsum(1)
            reach = reach + np.pad(steps, ((0, 0), (1, 0)))[:, moved[1]]
        ends = sizes[label] + cases.join - cases.leave[::-1]  # its smallest and its largest size
        heaviest, lightest = class_weights(ends, total / count).astype(np.float32)
        scores = np.maximum.reduceat(
            np.maximum(reach * heaviest, reach * lightest), cases.starts, 1
        )
        return np.asarray(np.maximum.accumulate(scores, 1))

    least = np.empty((len(said), len(cases.flips)))
    for label in np.unique(said).tolist():
        least[said == label] = -best_score(label, -1, np.flatnonzero(said == label))
    standing, leads_now = np.empty(sums.shape, np.intp), np.empty(sums.shape)
    for rival in range(count):
        leads = least - best_score(rival, 1, slice(None))
        standing[:, rival], leads_now[:, rival] = (leads > 0).sum(1), leads[:, 0]
    standing[np.arange(len(said)), said] = len(cases.flips) + 1
    rivals = np.lexsort((leads_now, standing))[:, 0]
    failing = np.append(cases.flips, most + 1)[np.minimum(standing.min(1), len(cases.flips))]
    return Certificates(np.maximum(failing - 1, 0), rivals)
