"""The trainer, with the gate inside it."""

from earmark.experiments import scoring, training
from earmark.stages.glue.reading import approved_data, declared_clips
from earmark.stages.job import Job, Outputs


def train(job: Job) -> Outputs:
    data = approved_data(job)
    derived = declared_clips(job, data)
    about = training.describe(job.trial, data, derived, job.declaration.code)

    def compute() -> bytes:
        model = training.train(job.trial, data, derived, about)
        scoring.predict_ahead(job.trial, data, model)
        return model

    return {"model.safetensors": job.once(compute, **about)}
