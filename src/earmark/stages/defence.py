"""The attack's effect with and without each remedy."""

from earmark.experiments import findings
from earmark.stages.glue.publishing import publish_attack
from earmark.stages.job import Job, Outputs


def defence(job: Job) -> Outputs:
    shown = "model", "flipped", "accuracy%", "asr±", "lift±", "victim_recall%", "lift_removed%"
    return {"defence.tsv": publish_attack(job, findings.defence(job.results), "Remedies", shown)}
