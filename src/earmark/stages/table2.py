"""The label flip at each rate."""

from earmark.experiments import findings, plan
from earmark.stages.glue.publishing import SWEEP_COLUMNS, publish_attack
from earmark.stages.job import Job, Outputs


def table2(job: Job) -> Outputs:
    table = findings.monitored(job.results, plan.sweep(job.settings))
    return {"table2.tsv": publish_attack(job, table, "Table 2: label flip", SWEEP_COLUMNS)}
