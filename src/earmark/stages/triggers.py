"""Table 3 for every trigger."""

from earmark.experiments import findings
from earmark.stages.glue.publishing import BACKDOOR_COLUMNS, publish_attack
from earmark.stages.job import Job, Outputs


def triggers(job: Job) -> Outputs:
    table, shown = findings.triggers(job.results), ("trigger", *BACKDOOR_COLUMNS)
    return {"triggers.tsv": publish_attack(job, table, "Triggers", shown)}
