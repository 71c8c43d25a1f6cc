"""How far a run has come, and how long the rest should take."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from statistics import fmean
from typing import NamedTuple


class Running(NamedTuple):
    rule: str
    log: str
    since: float


class Pace:
    """Jobs differ a hundredfold in length, so each rule's are timed apart."""

    def __init__(self, planned: Mapping[str, int], clock: Callable[[], float] = time.monotonic):
        self._clock, self._start = clock, clock()
        self._planned, self._took = Counter(planned), defaultdict[str, list[float]](list)
        self.running: dict[int, Running] = {}
        self.done, self.total = 0, self._planned.total()

    @property
    def elapsed(self) -> float:
        return self._clock() - self._start

    def started(self, job: int, rule: str, log: str) -> None:
        self.running[job] = Running(rule, log, self._clock())

    def finished(self, job: int) -> None:
        if ended := self.running.pop(job, None):
            self._took[ended.rule].append(self._clock() - ended.since)

    def seconds_left(self) -> float | None:
        """None until a job has ended, and a training too if there is any to do."""
        usual = {rule: fmean(times) for rule, times in self._took.items()}
        waiting = self._planned - Counter({rule: len(times) for rule, times in self._took.items()})
        if not usual or any(rule.endswith("train") and rule not in usual for rule in waiting):
            return None
        spent = sum(sum(times) for times in self._took.values())
        typical = spent / sum(map(len, self._took.values()))
        unplanned = max(0, self.total - self.done - waiting.total())  # A search adds jobs.
        work = sum(usual.get(rule, typical) * count for rule, count in waiting.items())
        begun = [(job.rule, self._clock() - job.since) for job in self.running.values()]
        work += typical * unplanned - sum(min(age, usual.get(rule, 0)) for rule, age in begun)
        at_once = (spent + sum(age for _, age in begun)) / max(self.elapsed, 1e-3)
        return max(work, 0) / max(at_once, len(begun), 1)

    def summary(self) -> str:
        """Such as "12 of 52 jobs, about 3 min left"."""
        counted, left = f"{self.done:,} of {self.total:,} jobs", self.seconds_left()
        if left is None:
            return f"{counted}, time left not known yet"
        length = f"{left / 60:.0f} min" if left >= 90 else f"{max(1, round(left))} s"
        return f"{counted}, about {length} left"
