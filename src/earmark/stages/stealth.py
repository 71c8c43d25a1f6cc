"""The accuracy lost, against the bound on it."""

from earmark.experiments import findings
from earmark.stages.glue.publishing import publish_attack
from earmark.stages.job import Job, Outputs


def stealth(job: Job) -> Outputs:
    title = "Accuracy lost against the bound β"
    shown = "rate%", "beta%", "drop±", "victim_part%", "other_part%", "clean_sd%"
    return {"stealth.tsv": publish_attack(job, findings.stealth(job.results), title, shown)}
