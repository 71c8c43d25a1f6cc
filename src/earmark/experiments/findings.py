"""The study's tables, from the models' scores."""

from collections.abc import Iterable

import polars as pl

from earmark import tables
from earmark.attacks.catalog import PATCH, Trigger
from earmark.experiments import plan, statistics
from earmark.experiments.results import Results
from earmark.experiments.runs import Run
from earmark.experiments.trial import Trial
from earmark.tsv import Row


def _summary(results: Results, run: Run) -> Row:
    return statistics.summary(run, results.of_trials(run), results.of_trials(run.control))


def _triggered(results: Results, run: Run, trigger: Trigger) -> Row:
    stamped = results.of_trials(run, f"triggered-{trigger.name}.json")
    return statistics.triggered(results.of_trials(run), stamped)


def gaps(results: Results, run: Run) -> list[float]:
    """For each of the run's trials, how much the patch raises its ASR."""
    return statistics.gaps(results.of_trials(run), results.of_trials(run, "triggered-patch.json"))


def summaries(results: Results, runs: Iterable[Run]) -> pl.DataFrame:
    """A row of accuracy, ASR, lift and recall for each run."""
    return tables.of_rows(_summary(results, run) for run in runs)


def monitored(results: Results, runs: list[Run]) -> pl.DataFrame:
    """`summaries`, with the number of each run's alerts."""
    alerts = [results.table(f"{run}/monitors.tsv")["alert"].sum() for run in runs]
    return summaries(results, runs).with_columns(alerts=pl.Series(alerts))


def backdoor(results: Results, trigger: Trigger) -> pl.DataFrame:
    """The backdoored model below its two controls, each scored with and without the trigger."""
    runs = zip(("clean", "flip", "backdoor"), plan.backdoor(results.settings, trigger), strict=True)
    return tables.of_rows(
        {"model": model, "trigger": trigger.name}
        | _summary(results, run)
        | _triggered(results, run, trigger)
        for model, run in runs
    )


def triggers(results: Results) -> pl.DataFrame:
    """`backdoor` for every trigger."""
    settings = results.settings
    every = pl.concat(backdoor(results, trigger) for trigger in plan.triggers(settings))
    snr = pl.when(pl.col("trigger") == "tone").then(settings.backdoor.tone.snr_db)
    return every.with_columns(snr_db=snr)


def stealth(results: Results) -> pl.DataFrame:
    """The accuracy lost at each rate."""
    clean, *attacks = plan.sweep(results.settings)
    return tables.of_rows(
        statistics.stealth(run, results.of_trials(run), results.of_trials(clean)) for run in attacks
    )


def collapse(results: Results) -> pl.DataFrame:
    """What the patch adds, by how rare and how poisoned the victim is."""
    rows = []
    for run in plan.collapse(results.settings):
        learned = statistics.minus(gaps(results, run), gaps(results, run.control))
        rows.append(
            {"victim_share": run.victim_share, "poisoned_share": float(run.amount)}
            | _summary(results, run)
            | _triggered(results, run, PATCH)
            | statistics.interval("learned_gap", learned, least=-2, most=2)
        )
    return tables.of_rows(rows).with_columns(trigger_matters=pl.col("learned_gap_low") > 0)


def defence(results: Results) -> pl.DataFrame:
    """The attack's effect with and without each remedy."""
    runs = plan.defence(results.settings)
    table = summaries(results, runs.values()).insert_column(0, pl.Series("model", list(runs)))
    flags = pl.concat(
        results.table(trial.file("suspects.tsv"))
        .filter("flagged")
        .select(pl.col("id").is_in(results.json(trial.file("derivation.json"))["flipped"]))
        .select(flips_flagged=pl.col("id").sum(), others_flagged=(~pl.col("id")).sum())
        for trial in Trial.of(runs["poisoned"], results.settings)
    )
    model, attack = (
        pl.col("model"),
        table.row(by_predicate=pl.col("model") == "poisoned", named=True),
    )
    remedy = model.is_in(["repaired", "balanced"]) & (attack["lift_low"] > 0)
    return table.with_columns(
        lift_removed=pl.when(remedy).then(1 - pl.col("lift") / attack["lift"]),
        **{each.name: pl.when(model == "repaired").then(each.mean()) for each in flags},
    )
