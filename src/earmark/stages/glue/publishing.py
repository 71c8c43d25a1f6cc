"""How an adapter hands in a table."""

from collections.abc import Sequence

import polars as pl

from earmark import tables
from earmark.report import terminal
from earmark.stages.job import Job

SWEEP_COLUMNS = (
    "rate%",
    "requested",
    "flipped",
    "accuracy%",
    "asr±",
    "lift±",
    "victim_recall%",
    "alerts",
)
BACKDOOR_COLUMNS = "model", "flipped", "accuracy%", "asr±", "triggered_asr±", "gap±"


def publish(job: Job, table: pl.DataFrame, title: str = "", shown: Sequence[str] = ()) -> bytes:
    """The table's file, with its provenance. The `shown` columns also go to the terminal."""
    table = tables.with_constants(table, job.provenance())
    if shown:
        job.notices.append(terminal.table(title, table, shown))
    return tables.dump(table)


def publish_attack(
    job: Job, table: pl.DataFrame, title: str = "", shown: Sequence[str] = ()
) -> bytes:
    """As `publish`, for a table about the attack, which also names the classes and the seeds."""
    victim, target = job.settings.attack.victim, job.settings.attack.target
    folds = job.settings.evaluation.folds
    about = {
        "seeds": folds or len(job.settings.seeds),
        "folds": folds,
        "victim": victim,
        "target": target,
    }
    return publish(job, tables.with_constants(table, about), f"{title}, {victim} → {target}", shown)
