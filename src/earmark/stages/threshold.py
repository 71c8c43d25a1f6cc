"""The fewest flips that have an effect."""

from earmark.experiments.threshold import thresholds
from earmark.stages.glue.publishing import publish_attack
from earmark.stages.job import Job, Outputs


def threshold(job: Job) -> Outputs:
    shown = "criterion", "flips", "fails_at", "rate%", "victim_share%", "asr±", "lift±", "trainings"
    return {"threshold.tsv": publish_attack(job, thresholds(job.results), "Fewest flips", shown)}
