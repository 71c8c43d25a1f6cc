"""Are some of one source's clips of a label really another class's?

If they are honest, their margins form one heap, which may have drifted and may be wide. If some
are flips, those form a second heap where the victim's clips lie. As in `audit.mixture`, the
likelihood is tabulated once over a grid, and a fit is one product with a histogram. Here the
parameters are averaged out, with what the approved sources show as their prior.
"""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import special

from earmark.audit.screening.drift import Spread
from earmark.ridge.clips import Floats, Indices

MARGINS = np.linspace(-3, 3, 49)  # the outer two stand for all beyond them
CENTRES = np.linspace(-3, 3, 31)
WIDTHS = np.geomspace(0.12, 1.6, 7)
# The share of the clips that are flips, and its prior. A supplier may flip all of them.
SHARES = np.array([0.03, 0.1, 0.2, 0.35, 0.5, 0.75, 0.98])
SHARE_PRIOR = np.log([0.08, 0.08, 0.1, 0.1, 0.14, 0.08, 0.42])
STRAY = 0.005  # of honest clips may sound like anything
CLIP_FREEDOM, SOURCE_FREEDOM = 8, 20  # of Student's t, within a heap and for a heap's centre
_VICTIM = CENTRES > -0.3  # where a heap of flips may lie


class Limits(NamedTuple):
    """What a look takes for evidence."""

    clips: int  # beyond this many, a small misfit of the model would pass for evidence
    margin: float  # a heap of flips below this cannot be told from drift


@cache
def _tables() -> tuple[Floats, Floats, Floats]:
    """The log-likelihood of a margin in one heap, as [centre, width, margin]. Then, as [centre,
    victim's centre, width, share, margin], that in two heaps and the chance that it is a flip.
    """
    edges = np.r_[-np.inf, (MARGINS[1:] + MARGINS[:-1]) / 2, np.inf]
    heap = np.diff(special.stdtr(CLIP_FREEDOM, (edges - CENTRES[:, None, None]) / WIDTHS[:, None]))
    heap = ((1 - STRAY) * heap + STRAY / len(MARGINS)).astype(np.float32)
    shares = SHARES.astype(np.float32)[:, None]
    flips = heap[_VICTIM][:, :, None] * shares
    both = heap[:, None, :, None] * (1 - shares) + flips
    return np.log(heap), np.log(both), flips / both


@dataclass(frozen=True)
class Weighed:
    """The evidence on one source's clips of one label."""

    gain: float  # the log-likelihood ratio of flips against honest labels
    models: Floats  # the posterior of each model with two heaps
    bins: Indices

    def flip_chances(self) -> Floats:
        """The chance that each clip is a flip, if any are."""
        return np.asarray(np.tensordot(self.models, _tables()[2], 4)[self.bins])


def weigh(
    margins: Floats, siblings: Floats, of_target: Spread, of_victim: Spread, limits: Limits
) -> Weighed:
    """`margins` are of the clips with the target's label, and `siblings` of the same source's
    clips with the victim's.
    """
    one, two, _ = _tables()
    width = _normalised(-0.5 * np.square(np.log(WIDTHS / of_target.within) / 0.4))
    target = _centre_prior(CENTRES + 1, of_target.between)
    # A source that sounds more like the victim than is usual is no less likely to be it.
    victim = _centre_prior(CENTRES - 1, of_victim.between * np.where(CENTRES > 1, 2, 1))
    if len(siblings):
        seen = np.logaddexp.reduce(one @ _histogram(siblings, limits.clips) + width, 1)
        victim = _normalised(victim + seen)
    victim[limits.margin > CENTRES] = -np.inf
    counts = _histogram(margins, limits.clips)
    honest = _total(one @ counts + target[:, None] + width)
    flipped = (two.reshape(-1, len(MARGINS)) @ counts).reshape(two.shape[:-1])
    flipped += (victim[_VICTIM, None, None] + width[:, None] + SHARE_PRIOR).astype(np.float32)
    flipped += target[:, None, None, None].astype(np.float32)
    total = _total(flipped)
    return Weighed(total - honest, np.exp(np.maximum(flipped - total, -40)), _bins(margins))


def _centre_prior(distances: Floats, scale: Floats | float) -> Floats:
    squares = np.square(distances / scale) / SOURCE_FREEDOM
    return _normalised(-np.log(scale) - (SOURCE_FREEDOM + 1) / 2 * np.log1p(squares))


def _bins(margins: Floats) -> Indices:
    steps = np.rint((margins - MARGINS[0]) / (MARGINS[1] - MARGINS[0]))
    return np.asarray(steps.clip(0, len(MARGINS) - 1), np.intp)


def _histogram(margins: Floats, most: int) -> Floats:
    counts = np.bincount(_bins(margins), minlength=len(MARGINS))
    return (counts * min(1, most / len(margins))).astype(np.float32)


def _total(logs: Floats) -> float:
    """As `special.logsumexp`, which takes longer than the rest of a fit."""
    return float(logs.max() + np.log(np.exp(np.maximum(logs - logs.max(), -40)).sum()))


def _normalised(logs: Floats) -> Floats:
    return logs - _total(logs)
