"""What Table 2's models already say about the thresholds."""

from earmark.experiments import findings, plan
from earmark.stages.glue.publishing import publish_attack
from earmark.stages.job import Job, Outputs


def threshold_start(job: Job) -> Outputs:
    return {
        "start.tsv": publish_attack(job, findings.summaries(job.results, plan.sweep(job.settings)))
    }
