"""One more count of flips for the search."""

from earmark.experiments import findings
from earmark.experiments.runs import Run
from earmark.stages.glue.publishing import publish_attack
from earmark.stages.job import Job, Outputs


def threshold_step(job: Job) -> Outputs:
    count = job.wildcards["flips"]
    table = findings.summaries(job.results, [Run("flip", "count", int(count))])
    return {f"count-{count}.tsv": publish_attack(job, table)}
