"""The patch backdoor beside its two controls."""

from earmark.attacks.catalog import PATCH
from earmark.experiments import findings
from earmark.stages.glue.publishing import BACKDOOR_COLUMNS, publish_attack
from earmark.stages.job import Job, Outputs


def table3(job: Job) -> Outputs:
    table = findings.backdoor(job.results, PATCH)
    return {"table3.tsv": publish_attack(job, table, "Table 3: backdoor", BACKDOOR_COLUMNS)}
