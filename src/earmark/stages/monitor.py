"""Test a run's models and training data for signs of poison."""

from earmark.errors import bullets
from earmark.experiments import monitoring
from earmark.experiments.runs import Run
from earmark.stages.glue.publishing import publish
from earmark.stages.glue.reading import approved_data
from earmark.stages.job import Job, Outputs


def monitor(job: Job) -> Outputs:
    run = Run.parse(job.wildcards["run"])
    table = monitoring.monitor(run, approved_data(job), job.results)
    alerts = table.filter("alert").unique(["monitor", "subject"], keep="last", maintain_order=True)
    if run == Run():
        job.notices.append(
            f"Monitors of the clean models:\n{bullets(monitoring.references(table))}"
        )
    if run == Run() and len(alerts):
        listed = bullets(
            [
                "{}: {} (against {})".format(*row)
                for row in alerts.select("monitor", "detail", "reference").rows()
            ],
            10,
        )
        job.notices.append(f"Alerts on the clean models (results/clean/monitors.tsv):\n{listed}")
    return {"monitors.tsv": publish(job, table)}
