"""Clips by class and split."""

from earmark.dataset import census
from earmark.stages.glue.publishing import publish
from earmark.stages.job import Job, Outputs
from earmark.trust import manifest


def table1(job: Job) -> Outputs:
    samples = manifest.load(job.results.read("dataset/manifest.tsv"))
    table = census.by_class(samples, job.results.table("dataset/clips.tsv"))
    shown = "class", "count", "fraction%", *manifest.SPLITS, "related%"
    return {"table1.tsv": publish(job, table, "Table 1: classes", shown)}
