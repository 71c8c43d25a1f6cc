"""How often each control noticed each attack."""

from earmark.experiments import controls
from earmark.stages.glue.publishing import publish_attack
from earmark.stages.job import Job, Outputs


def table5(job: Job) -> Outputs:
    table = controls.table5(job.results)
    return {"table5.tsv": publish_attack(job, table, "Table 5: controls", table.columns)}
