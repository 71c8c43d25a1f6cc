"""Which groups and clips drive a class's confusion."""

from earmark import tables
from earmark.experiments import suspects
from earmark.experiments.descriptions import Embeddings
from earmark.stages.glue.publishing import publish
from earmark.stages.glue.reading import approved_data
from earmark.stages.job import Job, Outputs


def differential(job: Job) -> Outputs:
    by_group, by_clip = suspects.influences(approved_data(job), Embeddings.of(job.results))
    return {"groups.tsv": publish(job, by_group), "influence.tsv": tables.dump(by_clip)}
