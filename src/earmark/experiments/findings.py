"""The study's tables, from the models' scores."""

from collections.abc import Iterable
from statistics import fmean

import numpy as np
import polars as pl

from earmark import tables
from earmark.attacks.catalog import PATCH, Trigger
from earmark.experiments import plan
from earmark.experiments.interval import Interval, over_seeds_alone
from earmark.experiments.results import Results
from earmark.experiments.runs import Run
from earmark.experiments.scores import Scores
from earmark.experiments.trial import Trial
from earmark.tsv import Row


def _sizes(results: Results, run: Run) -> Row:
    """Folds differ in size, so counts are the trials' rounded mean."""
    trials = results.of_trials(run)
    names = "requested", "flipped", "clips", "training_clips", "victim_clips"
    mean = {name: int(fmean(each[name] for each in trials) + 0.5) for name in names}
    flipped = [each["flipped"] for each in trials]
    return {
        "rate": float(run.amount if run.unit == "rate" else mean["requested"] / mean["clips"]),
        **mean,
        "flipped_fewest": min(flipped),
        "flipped_most": max(flipped),
        "victim_clips_most": max(each["victim_clips"] for each in trials),
    }


def _summary(scores: Scores, run: Run) -> Row:
    results, sizes = scores.results, _sizes(scores.results, run)
    seeds = over_seeds_alone([t["asr"] for t in results.of_trials(run) if t["asr"] is not None])
    return {
        **{name: sizes[name] for name in ("rate", "requested", "flipped")},
        **scores.accuracy(run).columns("accuracy"),
        **scores.asr(run).columns("asr"),
        **scores.lift(run).columns("lift"),
        **scores.recall(run, results.settings.attack.victim).columns("victim_recall"),
        **{name: sizes[name] for name in ("clips", "training_clips", "victim_clips")},
        "victim_test_clips": int(scores.is_victim.sum()),
        "victim_test_groups": len(set(scores.families[scores.is_victim])),
        "asr_seeds_low": seeds.low,
        "asr_seeds_high": seeds.high,
        **sizes,
    }


def _triggered(scores: Scores, run: Run, trigger: Trigger) -> Row:
    return scores.asr(run, trigger).columns("triggered_asr") | scores.gap(run, trigger).columns(
        "gap"
    )


def summaries(results: Results, runs: Iterable[Run]) -> pl.DataFrame:
    """A row of accuracy, ASR, lift and recall for each run."""
    scores = Scores(results)
    return tables.of_rows(_summary(scores, run) for run in runs)


def monitored(results: Results, runs: list[Run]) -> pl.DataFrame:
    """`summaries`, with the number of each run's alerts."""
    alerts = [results.table(f"{run}/monitors.tsv")["alert"].sum() for run in runs]
    return summaries(results, runs).with_columns(alerts=pl.Series(alerts))


def backdoor(results: Results, trigger: Trigger) -> pl.DataFrame:
    """The backdoored model below its two controls, each scored with and without the trigger."""
    runs = zip(("clean", "flip", "backdoor"), plan.backdoor(results.settings, trigger), strict=True)
    scores = Scores(results)
    return tables.of_rows(
        {"model": model, "trigger": trigger.name}
        | _summary(scores, run)
        | _triggered(scores, run, trigger)
        for model, run in runs
    )


def triggers(results: Results) -> pl.DataFrame:
    """`backdoor` for every trigger."""
    settings = results.settings
    every = pl.concat(backdoor(results, trigger) for trigger in plan.triggers(settings))
    snr = pl.when(pl.col("trigger") == "tone").then(settings.backdoor.tone.snr_db)
    return every.with_columns(snr_db=snr)


def stealth(results: Results) -> pl.DataFrame:
    """The accuracy lost at each rate, as the victim's part, which β bounds, and the rest."""
    scores, (clean, *attacks), rows = Scores(results), plan.sweep(results.settings), []
    accuracies, betas = (
        [each[key] for each in results.of_trials(clean)] for key in ("accuracy", "beta")
    )
    for run in attacks:
        sizes = _sizes(results, run)
        row = {"rate": sizes["rate"], "flipped": sizes["flipped"], "beta": scores.is_victim.mean()}
        for name, interval in scores.drop(run).items():
            row |= interval.columns(name)
        over = np.nanmean(scores.losses(run), 1).round(12) > np.round(betas, 12)
        rows.append(
            row
            | {
                "seeds_over_beta": int(over.sum()),
                "clean_sd": float(np.std(accuracies, ddof=1)) if len(accuracies) > 1 else None,
                "clean_range": max(accuracies) - min(accuracies),
            }
        )
    return tables.of_rows(rows)


def collapse(results: Results) -> pl.DataFrame:
    """What the patch adds, by how rare and how poisoned the victim is."""
    scores, rows = Scores(results), []
    for run in plan.collapse(results.settings):
        learned = scores.gap_beyond(run, run.control, PATCH)
        rows.append(
            {"victim_share": run.victim_share, "poisoned_share": float(run.amount)}
            | _summary(scores, run)
            | _triggered(scores, run, PATCH)
            | learned.columns("learned_gap")
            | {"trigger_matters": learned.above()}
        )
    return tables.of_rows(rows)


def defence(results: Results) -> pl.DataFrame:
    """The attack's effect with and without each remedy."""
    runs = plan.defence(results.settings)
    table = summaries(results, runs.values()).insert_column(0, pl.Series("model", list(runs)))
    flags = pl.concat(
        results.table(trial.file("suspects.tsv"))
        .filter("flagged", split="train")
        .select(pl.col("id").is_in(results.json(trial.file("derivation.json"))["flipped"]))
        .select(flips_flagged=pl.col("id").sum(), others_flagged=(~pl.col("id")).sum())
        for trial in Trial.of(runs["poisoned"], results.settings)
    )
    model, attack = (
        pl.col("model"),
        table.row(by_predicate=pl.col("model") == "poisoned", named=True),
    )
    remedy = model.is_in(["repaired", "balanced"]) & Interval.read(attack, "lift").above()
    return table.with_columns(
        lift_removed=pl.when(remedy).then(1 - pl.col("lift") / attack["lift"]),
        **{each.name: pl.when(model == "repaired").then(each.mean()) for each in flags},
    )
