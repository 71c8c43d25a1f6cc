"""Fit the trigger detector that `earmark predict` uses."""

from earmark.audit.detector import fit
from earmark.stages.glue.reading import approved_data
from earmark.stages.job import Job, Outputs


def detector(job: Job) -> Outputs:
    data = approved_data(job)
    return {"detector.safetensors": fit(data.memo, data.samples, data.bank.select)}
