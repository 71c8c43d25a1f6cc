"""The trigger's effect, by how rare and how poisoned the victim class is."""

from earmark.experiments import findings
from earmark.stages.glue.publishing import publish_attack
from earmark.stages.job import Job, Outputs


def collapse(job: Job) -> Outputs:
    table, title = findings.collapse(job.results), "Where the trigger matters"
    shown = "victim_share%", "poisoned_share%", "flipped", "asr±", "triggered_asr±", "learned_gap±"
    return {"collapse.tsv": publish_attack(job, table, title, shown)}
