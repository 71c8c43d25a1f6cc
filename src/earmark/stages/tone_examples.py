"""Clips with and without the tone, to listen to."""

from earmark.experiments import examples
from earmark.stages.glue.publishing import publish
from earmark.stages.glue.reading import approved_data
from earmark.stages.job import Job, Outputs


def tone_examples(job: Job) -> Outputs:
    sounds, table = examples.tones(approved_data(job))
    return {**sounds, "snr.tsv": publish(job, table)}
