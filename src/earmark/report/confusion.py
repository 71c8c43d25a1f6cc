"""The confusion matrices that the report and its plots show."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from earmark.experiments import plan
from earmark.experiments.results import Results
from earmark.experiments.runs import Run

MOST_CLASSES = 10


class Confusions(NamedTuple):
    classes: list[str]
    counts: NDArray[Any]  # [clean or attacked, true class, predicted class], summed over trials
    shown: list[int]  # the victim, the target, then the classes whose recall moved most


def at_highest_rate(results: Results) -> Confusions:
    """The clean run's matrix, and that of the label flip at the highest rate."""
    runs = [results.of_trials(run) for run in (Run(), plan.sweep(results.settings)[-1])]
    classes, attack = runs[0][0]["classes"], results.settings.attack
    counts = np.array([[trial["confusion"] for trial in run] for run in runs]).sum(1)
    before, after = counts.diagonal(axis1=1, axis2=2) / counts.sum(2)
    moved = np.argsort(-np.abs(after - before), kind="stable").tolist()
    order = dict.fromkeys([classes.index(attack.victim), classes.index(attack.target), *moved])
    return Confusions(classes, counts, list(order)[:MOST_CLASSES])
