"""The trainer, with the gate inside it."""

from earmark.experiments import training
from earmark.experiments.scoring import Scorer
from earmark.stages.glue.reading import approved_data, declared_clips
from earmark.stages.job import Job, Outputs


def train(job: Job) -> Outputs:
    data, embeddings = approved_data(job), job.trial.embeddings(job.results)
    derived = declared_clips(job, data)
    about = training.describe(job.trial, data, derived, embeddings, job.declaration.code)

    def compute() -> bytes:
        model = training.train(job.trial, data, derived, embeddings, about)
        Scorer(job.trial, data, model, embeddings).predict_ahead()
        return model

    return {"model.safetensors": job.once(compute, **about)}
