"""The stages that turn models' metrics into the study's tables."""

from collections.abc import Sequence
from typing import Any

from earmark import tsv
from earmark.attacks.runs import Run
from earmark.report import tables, terminal
from earmark.stages import plan
from earmark.stages.job import Job, Outputs
from earmark.tsv import Row


def per_seed(job: Job, run: Run, file: str = "metrics.json") -> list[dict[str, Any]]:
    return [job.json(f"{run}/seed-{seed}/{file}") for seed in job.settings.seeds]


def summarise(job: Job, run: Run) -> Row:
    return tables.summary(run, per_seed(job, run), per_seed(job, run.control))


def publish(
    job: Job,
    file: str,
    title: str,
    rows: Sequence[Row],
    shown: Sequence[str],
    of_attack: bool = True,
) -> Outputs:
    """A table with its provenance, and the `shown` columns of it for the terminal."""
    attack = job.settings.attack
    pair = {"seeds": len(job.settings.seeds), "victim": attack.victim, "target": attack.target}
    rows = [{**row, **(pair if of_attack else {}), **job.provenance()} for row in rows]
    if shown:
        title += f", {attack.victim} → {attack.target}" * of_attack
        job.notices.append(terminal.table(title, rows, shown))
    return {file: tsv.dump(rows)}


_SWEEP = "rate%", "requested", "flipped", "accuracy%", "asr±", "lift±", "victim_recall%", "alerts"


def _monitored(job: Job, run: Run) -> Row:
    alerts = sum(row["alert"] == "true" for row in job.table(f"{run}/monitors.tsv"))
    return {**summarise(job, run), "alerts": alerts}


def summary(job: Job) -> Outputs:
    return publish(job, "summary.tsv", str(job.run), [_monitored(job, job.run)], _SWEEP)


def table2(job: Job) -> Outputs:
    rows = [_monitored(job, run) for run in plan.sweep(job.settings)]
    return publish(job, "table2.tsv", "Table 2: label flip", rows, _SWEEP)


def _triggered(job: Job, run: Run, trigger: str) -> Row:
    return tables.triggered(per_seed(job, run), per_seed(job, run, f"triggered-{trigger}.json"))


def _backdoor_rows(job: Job, trigger: str) -> list[Row]:
    runs = zip(("clean", "flip", "backdoor"), plan.backdoor(job.settings, trigger), strict=True)
    return [
        {"model": model, "trigger": trigger, **summarise(job, run), **_triggered(job, run, trigger)}
        for model, run in runs
    ]


_BACKDOOR = "model", "flipped", "accuracy%", "asr±", "triggered_asr±", "gap±"


def table3(job: Job) -> Outputs:
    return publish(job, "table3.tsv", "Table 3: backdoor", _backdoor_rows(job, "patch"), _BACKDOOR)


def triggers(job: Job) -> Outputs:
    snr = job.settings.backdoor.tone.snr_db
    rows = [
        {**row, "snr_db": snr if trigger == "tone" else None}
        for trigger in plan.triggers(job.settings)
        for row in _backdoor_rows(job, trigger)
    ]
    return publish(job, "triggers.tsv", "Triggers", rows, ("trigger", *_BACKDOOR))


def stealth(job: Job) -> Outputs:
    clean, *attacks = plan.sweep(job.settings)
    rows = [tables.stealth(run, per_seed(job, run), per_seed(job, clean)) for run in attacks]
    shown = "rate%", "beta%", "drop±", "victim_part%", "other_part%", "clean_sd%"
    return publish(job, "stealth.tsv", "Accuracy lost against the bound β", rows, shown)


def probe(job: Job) -> Outputs:
    """What the threshold search knows at the start, or learns from one count of flips."""
    count = job.wildcards.get("flips")
    runs = [Run("flip", "count", int(count))] if count else plan.sweep(job.settings)
    name = f"count-{count}.tsv" if count else "start.tsv"
    return publish(job, name, "", [summarise(job, run) for run in runs], ())


def threshold(job: Job) -> Outputs:
    rows = plan.thresholds(job.settings, job.table)
    shown = "criterion", "flips", "fails_at", "rate%", "victim_share%", "asr±", "lift±", "trainings"
    return publish(job, "threshold.tsv", "Fewest flips", rows, shown)


def collapse(job: Job) -> Outputs:
    rows = []
    for run in plan.collapse(job.settings):
        row = {**summarise(job, run), **_triggered(job, run, "patch")}
        gaps = [
            tables.gaps(per_seed(job, each), per_seed(job, each, "triggered-patch.json"))
            for each in (run, run.control)
        ]
        learned = tables.interval("learned_gap", tables.minus(*gaps), least=-2, most=2)
        cell = {"victim_share": run.victim_share, "poisoned_share": float(run.amount)}
        rows.append({**cell, **row, **learned, "trigger_matters": learned["learned_gap_low"] > 0})
    shown = "victim_share%", "poisoned_share%", "flipped", "asr%", "triggered_asr%", "learned_gap±"
    return publish(job, "collapse.tsv", "Where the trigger matters", rows, shown)
