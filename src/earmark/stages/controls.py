"""Run every control against one trial's data and model."""

from earmark import tables
from earmark.experiments.controls import alarms
from earmark.stages.glue.reading import approved_data, declared_clips
from earmark.stages.job import Job, Outputs


def controls(job: Job) -> Outputs:
    data = approved_data(job)
    table = alarms(job.trial, data, declared_clips(job, data), job.results)
    return {"controls.tsv": tables.dump(table)}
