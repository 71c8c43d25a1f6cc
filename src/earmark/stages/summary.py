"""Table 2's row for any one run."""

from earmark.experiments import findings
from earmark.experiments.runs import Run
from earmark.stages.glue.publishing import SWEEP_COLUMNS, publish_attack
from earmark.stages.job import Job, Outputs


def summary(job: Job) -> Outputs:
    run = Run.parse(job.wildcards["run"])
    table = findings.monitored(job.results, [run])
    return {"summary.tsv": publish_attack(job, table, str(run), SWEEP_COLUMNS)}
