"""Synthesise the demo or download MELAUDIS, unless it is there."""

from earmark import files
from earmark.corpus import source
from earmark.stages.job import Job, Outputs


def fetch(job: Job) -> Outputs:
    dataset = job.settings.dataset
    source.provide(job.project, dataset)
    used = ("clips", "seconds", "seed") if dataset.kind == "demo" else ("url", "sha256")
    return {"source.json": files.readable({key: getattr(dataset, key) for key in ("kind", *used)})}
