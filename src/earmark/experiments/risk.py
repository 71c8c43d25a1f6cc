"""risk.tsv: both models, with no attack and under random and chosen flips."""

from collections.abc import Callable
from statistics import fmean
from typing import Any

import numpy as np
import polars as pl

from earmark import files, tables
from earmark.experiments import plan
from earmark.experiments.interval import Floats, Interval
from earmark.experiments.results import Results
from earmark.experiments.runs import Run
from earmark.experiments.scores import DIFFERENCE, Scores
from earmark.experiments.trial import Trial
from earmark.tsv import Row

TIMES = 2, 3, 4, 6, 8, 12, 16  # as much data, tried in turn to see what would settle a question
_MOST_CLIPS = 200_000  # that are tried so
_ATTACKERS = {"clean": "none"} | {run: name for name, run in plan.RISK_ATTACKERS.items()}


class Risk:
    """It reads the metrics of trained models, and for the rest each fold's or seed's risk/ file."""

    def __init__(self, results: Results) -> None:
        self._results, settings = results, results.settings
        trials = Trial.of(Run(), settings)
        self._parts = [results.json(f"risk/{each.repeat}.json")["runs"] for each in trials]
        fitted = {
            trial.file("metrics.json"): files.compact(part[str(run)])
            for run in plan.risk_attacks("hardened")
            for trial, part in zip(Trial.of(run, settings), self._parts, strict=True)
        }
        self._scores = Scores(Results(settings, lambda n: fitted.get(n) or results.read(n)))
        self._families = self._scores.families[self._scores.is_victim]

    def table(self) -> pl.DataFrame:
        """A row for each model and attack."""
        variants = "", "hardened"
        runs = (run for v in variants for run in (Run(variant=v), *plan.risk_attacks(v)))
        return tables.of_rows(map(self._row, runs))

    def gain(self) -> dict[str, Any]:
        """The hardened model's gain in the victim's recall, as a mean over the attacks.

        Of a tiny class, a share may be no clip. That is no attack, unless there is no other.
        """
        runs = plan.risk_attacks("hardened")
        runs = [r for r in runs if any(part[str(r)]["flipped"] for part in self._parts)] or runs
        gains = np.mean([self._scores.recall_gains(run, run.as_variant("")) for run in runs], 0)
        times = times_needed(gains, self._families, lambda gain: gain.above() or gain.below())
        return self._scores.of_victim(gains, DIFFERENCE).columns("gain") | {"times_needed": times}

    def _row(self, run: Run) -> Row:
        scores, settings, network = self._scores, self._results.settings, run.as_variant("")
        parts = [part[str(run)] for part in self._parts] if run.poisoned else []
        flipped = [len(each["flipped"]) for each in parts] or [0]
        precision, limit = scores.precision(run), settings.threshold.lift
        row = {
            "model": run.variant or "network",
            "attacker": _ATTACKERS[run.attack],
            "share": float(run.amount),
            "flipped": int(fmean(flipped) + 0.5),
            **scores.accuracy(run).columns("accuracy"),
            **scores.asr(run).columns("asr"),
            **scores.lift(run).columns("lift"),
            **scores.recall(run, settings.attack.victim).columns("victim_recall"),
            **(precision.columns("victim_precision") if precision else _blank("victim_precision")),
            **_blank("recall_gain"),
            **_blank("accuracy_gain"),
            "audit_named": sum(each["named"] for each in parts) if any(flipped) else None,
            "audit_flagged": None,
            "times_needed": None,
            "flipped_fewest": min(flipped),
            "flipped_most": max(flipped),
            "victim_test_clips": len(self._families),
            "victim_test_groups": len(set(self._families)),
        }
        if any(flipped):
            row["audit_flagged"] = sum(each["flagged"] for each in parts) / sum(flipped)
            row["times_needed"] = times_needed(
                scores.lifts(run), self._families, lambda lift: lift.above() or lift.below(limit)
            )
        if run.hardened:
            gain = scores.of_victim(scores.recall_gains(run, network), DIFFERENCE)
            row |= gain.columns("recall_gain")
            row |= scores.accuracy_gain(run, network).columns("accuracy_gain")
        return row


def times_needed(
    differences: Floats, families: Floats, settled: Callable[[Interval], bool]
) -> int | None:
    """How many times as many groups, if they behaved like these, would settle the question.

    1 means that it is settled, and None that no number in TIMES would do.
    """
    numbers = np.unique(families, return_inverse=True)[1]
    for times in 1, *(each for each in TIMES if each * len(numbers) <= _MOST_CLIPS):
        groups = (numbers + len(numbers) * np.arange(times)[:, None]).ravel()
        if settled(Interval.measure(np.tile(differences, times), groups, DIFFERENCE)):
            return times
    return None


def _blank(name: str) -> Row:
    return dict.fromkeys(Interval(0, 0, 0).columns(name))
