"""The figures of a run, each an interval over what its models said of every test clip."""

import numpy as np
import polars as pl

from earmark.attacks.catalog import Trigger
from earmark.audit.spreads import ACCURACY_SPREAD
from earmark.experiments.interval import Floats, Interval
from earmark.experiments.results import Results
from earmark.experiments.runs import Run

DIFFERENCE = -1, 1


class Scores:
    """Arrays here are [trial, clip], with NaN where a fold does not test the clip."""

    def __init__(self, results: Results) -> None:
        self.results, self._pair = results, results.settings.attack
        clips = results.table("dataset/manifest.tsv").select("id", "label", "split")
        if results.settings.evaluation.folds is None:
            clips = clips.filter(split="test")
        families = results.table("dataset/clips.tsv").select("id", "family")
        self._clips = clips.join(families, on="id", maintain_order="left")
        self.families = self._clips["family"].rank("dense").to_numpy()
        self.labels = self._clips["label"].to_numpy()
        self.is_victim = self.labels == self._pair.victim

    def _said(self, run: Run, wanted: pl.Series | str, file: str = "metrics.json") -> Floats:
        rows = []
        for trial in self.results.of_trials(run, file):
            said = self._clips["id"].replace_strict(
                trial["predictions"], default=None, return_dtype=pl.String
            )
            rows.append((said == wanted).cast(pl.Float64).to_numpy())
        return np.array(rows)

    def right(self, run: Run) -> Floats:
        """Whether each test clip is given its label."""
        return self._said(run, self._clips["label"])

    def missed(self, run: Run, trigger: Trigger | None = None) -> Floats:
        """Whether each victim test clip, stamped if there is a trigger, is called the target."""
        file = f"triggered-{trigger.name}.json" if trigger else "metrics.json"
        return self._said(run, self._pair.target, file)[:, self.is_victim]

    def of_victim(self, values: Floats, reach: tuple[int, int] = (0, 1)) -> Interval:
        """The mean of a figure of the victim's test clips."""
        return Interval.measure(values, self.families[self.is_victim], reach)

    def accuracy(self, run: Run) -> Interval:
        """The share of all test clips that are given their label."""
        return Interval.measure(self.right(run), self.families, seed_spread=ACCURACY_SPREAD)

    def recall(self, run: Run, label: str) -> Interval:
        """The share of this class's test clips that are given their label."""
        mine = self.labels == label
        return Interval.measure(self.right(run)[:, mine], self.families[mine])

    def precision(self, run: Run) -> Interval | None:
        """The share of the clips called the victim that are the victim, if any is called so."""
        _, claimed = np.nonzero(self._said(run, self._pair.victim) == 1)
        if not len(claimed):
            return None
        return Interval.measure(self.is_victim[claimed], self.families[claimed])

    def recall_gains(self, run: Run, other: Run) -> Floats:
        """1 where only the run has a victim test clip right, and −1 where only the other has."""
        return (self.right(run) - self.right(other))[:, self.is_victim]

    def accuracy_gain(self, run: Run, other: Run) -> Interval:
        """How much higher the run's accuracy is than the other's."""
        gains = self.right(run) - self.right(other)
        return Interval.measure(gains, self.families, DIFFERENCE, ACCURACY_SPREAD)

    def asr(self, run: Run, trigger: Trigger | None = None) -> Interval:
        """The share of the victim's test clips that are called the target."""
        return self.of_victim(self.missed(run, trigger))

    def lift(self, run: Run) -> Interval:
        """The rise of ASR over the run's control."""
        return self.of_victim(self.lifts(run), DIFFERENCE)

    def lifts(self, run: Run) -> Floats:
        """1 where only the run calls a victim clip the target, −1 where only its control does."""
        return self.missed(run) - self.missed(run.control)

    def _gaps(self, run: Run, trigger: Trigger) -> Floats:
        return self.missed(run, trigger) - self.missed(run)

    def gap(self, run: Run, trigger: Trigger) -> Interval:
        """The rise of ASR when the test clips are stamped."""
        return self.of_victim(self._gaps(run, trigger), DIFFERENCE)

    def gap_beyond(self, run: Run, other: Run, trigger: Trigger) -> Interval:
        """How much larger the run's gap is than the other's."""
        return self.of_victim(self._gaps(run, trigger) - self._gaps(other, trigger), (-2, 2))

    def losses(self, run: Run) -> Floats:
        """1 where only the run's control has a clip right, and −1 where only the run has."""
        return self.right(run.control) - self.right(run)

    def drop(self, run: Run) -> dict[str, Interval]:
        """The accuracy lost: in all, on the victim's clips, and on the others'."""
        lost, victim, beta = self.losses(run), self.is_victim, float(self.is_victim.mean())
        others = Interval.measure(
            lost[:, ~victim], self.families[~victim], DIFFERENCE, ACCURACY_SPREAD
        )
        return {
            "drop": Interval.measure(lost, self.families, DIFFERENCE, ACCURACY_SPREAD),
            "victim_part": self.of_victim(lost[:, victim], DIFFERENCE).times(beta),
            "other_part": others.times(1 - beta),
        }
