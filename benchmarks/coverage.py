"""How often the intervals hold a known truth, on simulated predictions. No audio is involved."""

from itertools import product
from typing import NamedTuple

import numpy as np

from earmark.audit.spreads import CLASS_SPREAD
from earmark.experiments.interval import bounds


class Cell(NamedTuple):
    clips: int
    groups: int
    unequal: bool
    correlation: float
    rate: float
    repeats: str  # such as "3 seeds" or "5 folds"
    seed_spread: float
    harm: float  # the share of the other clips that the attack takes


LEVELS = Cell(
    (10, 40, 200),
    (3, 5, 10, 40),
    (False, True),
    (0, 0.1, 0.3),
    (0.02, 0.1, 0.5, 0.9, 0.98),
    ("1 seed", "2 seeds", "3 seeds", "5 seeds", "2 folds", "3 folds", "5 folds"),
    (0, CLASS_SPREAD),
    (0, 0.3),
)
CELLS = [cell for cell in map(Cell._make, product(*LEVELS)) if cell.groups <= cell.clips]


def group_of_each_clip(cell):
    """Where groups are unequal, each has half as many clips as the one before, but at least one."""
    weights = 0.5 ** np.arange(cell.groups) if cell.unequal else np.ones(cell.groups)
    ends = np.rint(np.cumsum(weights) / weights.sum() * (cell.clips - cell.groups))
    return np.repeat(np.arange(cell.groups), np.diff(ends, prepend=0).astype(int) + 1)


def simulate(cell, draws, random):
    """Whether the clean and the attacked models err, as [draw, trial, clip], and the groups."""
    group, (trials, kind) = group_of_each_clip(cell), cell.repeats.split()
    shape = draws, int(trials), cell.clips

    def chances(mean):
        """Each group has a rate of its own, and each seed moves all rates. The mean stays."""
        rates = np.full((draws, 1, cell.groups), float(mean))
        if cell.correlation and mean:
            weight = 1 / cell.correlation - 1
            rates = random.beta(mean * weight, (1 - mean) * weight, rates.shape)
        shift = random.normal(0, cell.seed_spread, (*shape[:2], 1)).clip(-0.25, 0.25)
        return (rates + 4 * shift * rates * (1 - rates))[..., group]

    def luck(usual):
        """A hard clip is hard for most models."""
        return np.where(random.random(shape) < 0.8, usual, random.random(shape))

    hardness, rates = random.random((draws, 1, cell.clips)), chances(cell.rate)
    clean = luck(hardness) < rates
    attacked = luck(hardness) < rates + (1 - rates) * chances(cell.harm)
    tested = np.where(group % shape[1] == np.arange(shape[1])[:, None], 0, np.nan)
    untested = tested if kind == "folds" else 0.0
    return clean + untested, attacked + untested, group


def coverage(cell, draws=2000):
    """The shares of draws in which the intervals of ASR and of lift hold the truth."""
    clean, attacked, group = simulate(cell, draws, np.random.default_rng(CELLS.index(cell)))
    held = []
    lift = (1 - cell.rate) * cell.harm
    for values, reach, truth in (clean, (0, 1), cell.rate), (attacked - clean, (-1, 1), lift):
        _, low, high = bounds(values, group, reach, CLASS_SPREAD)
        held.append(float(((low <= truth) & (truth <= high)).mean()))
    return held


def table():
    """For each level of each factor, the lowest and the mean coverage of its cells."""
    found = np.array([coverage(cell) for cell in CELLS])
    yield f"{len(CELLS):,} cells"
    for at, (factor, levels) in enumerate(LEVELS._asdict().items()):
        for level in levels:
            some = found[[cell[at] == level for cell in CELLS]]
            figures = (f"{each.min():.1%} ({each.mean():.1%})" for each in some.T)
            yield f"| {factor} | {level} | {' | '.join(figures)} |"
