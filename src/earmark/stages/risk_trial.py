"""The hardened model's attacks, and the audit of every attack, for one fold or seed."""

from earmark import files
from earmark.experiments.risk_trial import measure
from earmark.experiments.trial import Trial
from earmark.stages.glue.reading import approved_data
from earmark.stages.job import Job, Outputs


def risk_trial(job: Job) -> Outputs:
    repeat = job.wildcards["fold_or_seed"]
    runs = measure(Trial.parse("clean", repeat, job.settings), approved_data(job), job.results)
    return {f"{repeat}.json": files.readable({"version": 1, **job.provenance(), "runs": runs})}
