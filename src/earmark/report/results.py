"""The finished results as plots and pages read them, and the files that each of those needs."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from earmark import tsv
from earmark.attacks.runs import Run
from earmark.settings import Settings

MOST_CLASSES = 10


@dataclass(frozen=True)
class Results:
    """`read` gives the bytes of a file by its name under results/."""

    settings: Settings
    read: Callable[[str], bytes]

    def table(self, name: str) -> list[dict[str, str]]:
        return tsv.load(self.read(f"{name}.tsv"))

    def json(self, name: str) -> Any:
        return json.loads(self.read(f"{name}.json"))

    def seeds(self, run: Run, name: str = "metrics") -> list[dict[str, Any]]:
        return [self.json(f"{run}/seed-{seed}/{name}") for seed in self.settings.seeds]

    @property
    def strongest(self) -> Run:
        """The label flip at the highest rate."""
        return Run("flip", "rate", self.settings.attack.rates[-1])

    def confusions(self) -> tuple[list[str], NDArray[Any], list[int]]:
        """The classes, the clean and the strongest run's matrices summed over seeds, and which
        classes to show: the victim, the target, then those whose recall moved most."""
        runs = [self.seeds(run) for run in (Run(), self.strongest)]
        classes, attack = runs[0][0]["classes"], self.settings.attack
        counts = np.array([[seed["confusion"] for seed in run] for run in runs]).sum(1)
        before, after = counts.diagonal(axis1=1, axis2=2) / counts.sum(2)
        moved = np.argsort(-np.abs(after - before), kind="stable").tolist()
        order = dict.fromkeys([classes.index(attack.victim), classes.index(attack.target), *moved])
        return classes, counts, list(order)[:MOST_CLASSES]
