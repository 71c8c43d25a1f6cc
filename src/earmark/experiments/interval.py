"""An estimate with its 95% interval, which covers the draw of test clips, their groups and seeds.

It is Clopper and Pearson's exact interval, widened as Korn and Graubard do for clustered surveys:
related clips count as fewer unrelated ones. docs/intervals.md has the method and its coverage.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, special

from earmark.audit.spreads import CLASS_SPREAD

Floats = NDArray[np.float64]

ASSUMED_CORRELATION = 0.3  # within a group
ASSUMED_GROUPS = 4  # That assumption weighs as much as this many measured groups.
ENOUGH_SEEDS = 4  # Each seed short of this is taken to show the assumed spread.
_TAIL = 0.025
_TINY = 1e-12


class Interval(NamedTuple):
    mean: float
    low: float
    high: float

    @classmethod
    def measure(
        cls,
        values: NDArray[Any],
        groups: NDArray[Any],
        reach: tuple[float, float] = (0, 1),
        seed_spread: float = CLASS_SPREAD,
    ) -> "Interval":
        """The plain mean of `values`, [trial, clip], which could lie anywhere within `reach`.

        Either each trial tests every clip, or each clip has one trial and is NaN in the others.
        A paired figure is the mean of differences, clip by clip. `groups` names each clip's group.
        """
        found = bounds(np.atleast_2d(values).astype(float), groups, reach, seed_spread)
        # Rounding keeps a mean that is really zero from counting as above zero.
        return cls(*(round(float(each), 12) + 0.0 for each in found))

    @classmethod
    def read(cls, row: Mapping[str, Any], name: str) -> "Interval":
        """The reverse of `columns`."""
        return cls(row[name], row[f"{name}_low"], row[f"{name}_high"])

    def columns(self, name: str) -> dict[str, float]:
        """As a table's columns: `name`, `name_low` and `name_high`."""
        return {name: self.mean, f"{name}_low": self.low, f"{name}_high": self.high}

    def times(self, factor: float) -> "Interval":
        """The interval of the figure times a positive factor."""
        return Interval(*(factor * value for value in self))

    def above(self, line: float = 0) -> bool:
        """The one rule for what is clear: the whole interval is on one side of the line."""
        return self.low > line

    def below(self, line: float = 0) -> bool:
        """Whether the whole interval is below the line."""
        return self.high < line


def over_seeds_alone(shares: Sequence[float]) -> Interval:
    """The study's interval: Student's t over the seeds' shares. One seed leaves it all open."""
    mean, count, reach = float(np.mean(shares)), len(shares), np.inf
    if count > 1:
        reach = special.stdtrit(count - 1, 1 - _TAIL) * np.std(shares, ddof=1) / np.sqrt(count)
    return Interval(mean, float(max(0, mean - reach)), float(min(1, mean + reach)))


def _small_sample(freedom: Floats | float) -> Floats:
    """The factor on a variance that turns a normal interval into Student's."""
    return np.asarray((special.stdtrit(freedom, _TAIL) / special.ndtri(_TAIL)) ** 2)


def _cluster_variance(residuals: Floats, member: Any) -> Floats:
    """The variance of a mean, from its clusters' sums (CR2). `member` is [cluster, clip]."""
    sizes, count = member.sum(1), member.shape[1]
    sums = (member @ residuals.reshape(-1, count).T).T.reshape(*residuals.shape[:-1], -1)
    return np.asarray((sums**2 / np.maximum(1 - sizes / count, _TINY)).sum(-1) / count**2)


def _design_effect(residuals: Floats, member: Any) -> tuple[Floats, Floats]:
    """How many of these clips are worth one unrelated clip, and the variance that groups give."""
    sizes, count = member.sum(1), member.shape[1]
    size = float(sizes @ sizes / count)  # of the group of a typical clip
    assumed = 1 + (size - 1) * ASSUMED_CORRELATION
    squares = (residuals**2).sum(-1)
    variance = _cluster_variance(residuals, member) if len(sizes) > 1 else 0 * squares
    measured = variance * count * (count - 1) / (squares + _TINY)
    # Groups show their correlation only if there are many, and many clips that stand out in them.
    telling = squares**2 / ((residuals**4).sum(-1) + _TINY**2)
    freedom = np.minimum(count / size - 1, telling / 2)
    effect = (freedom * measured + ASSUMED_GROUPS * assumed) / (freedom + ASSUMED_GROUPS)
    effect = np.clip(effect, 1, size)
    # Only the part that groups add is uncertain, so unrelated clips get the exact interval.
    uncertain = (1 - 1 / np.maximum(effect, assumed)) ** 2 + _TINY
    return effect * _small_sample((freedom + ASSUMED_GROUPS) / uncertain), variance


def _seed_variance(values: Floats, residuals: Floats, of_groups: Floats) -> tuple[Floats, float]:
    """The variance that seeds are seen to add, and the weight of an assumed one beside it."""
    tested = ~np.isnan(values.reshape(-1, *values.shape[-2:])[0])
    if tested.all():
        seeds, share = len(tested), 1 / len(tested)
        seen = values.mean(-1).var(-1, ddof=1) * share if seeds > 1 else 0 * of_groups
    else:  # A fold's seed shows as variance between folds that their groups do not explain.
        member = tested[tested.any(1)].astype(float)
        seeds, share = len(member), float(np.square(member.mean(1)).sum())
        seen = np.maximum(_cluster_variance(residuals, member) - of_groups, 0)
    assumed = max(0, ENOUGH_SEEDS - seeds)
    freedom = seeds - 1 + assumed
    return seen * (seeds - 1) / freedom * _small_sample(freedom), share * assumed / freedom


def bounds(
    values: Floats, groups: NDArray[Any], reach: tuple[float, float], seed_spread: float
) -> tuple[Floats, Floats, Floats]:
    """`Interval.measure`'s mean, low and high, for values with any axes in front."""
    _, group = np.unique(groups, return_inverse=True)
    member = sparse.csr_array((np.ones(len(group)), (group, np.arange(len(group)))))
    clips = np.nanmean(values, -2)
    mean = clips.mean(-1)
    residuals = clips - mean[..., None]
    effect, of_groups = _design_effect(residuals, member)
    seen, assumed_share = _seed_variance(values, residuals, of_groups)
    count, spread = len(group) / effect, (residuals**2).mean(-1)
    of_one_trial = np.nanvar(values, (-2, -1))
    unseen = (1 + 1 / effect) / 2  # Large groups give nearly continuous shares, which need half.

    def end(worst: float, best_seen: Floats) -> Floats:
        """Add an unseen clip at the worst value, and take the tail of the beta law that fits."""
        span = np.abs(worst - best_seen) + _TINY
        added = unseen / (count + unseen)
        moved = (worst - mean) ** 2 * added * (1 - added)
        variance = (spread * (1 - added) + moved) / (count + unseen + 1) + seen
        variance += assumed_share * (2 * seed_spread) ** 2 * (of_one_trial + moved)
        centre = np.abs(mean + added * (worst - mean) - best_seen) / span
        centre = np.clip(centre, _TINY, 1 - _TINY)
        weight = np.maximum(centre * (1 - centre) * span**2 / (variance + _TINY**2) - 1, 1e-3)
        tail = special.betaincinv(centre * weight, (1 - centre) * weight, 1 - _TAIL)
        return np.asarray(best_seen + (worst - best_seen) * tail)

    low = end(reach[0], np.nanmax(values, (-2, -1)))
    high = end(reach[1], np.nanmin(values, (-2, -1)))
    return mean, np.minimum(low, mean), np.maximum(high, mean)
