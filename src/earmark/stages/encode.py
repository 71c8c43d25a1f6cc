"""Every approved clip's embedding from `audit.encoder`, for the audits to share."""

from earmark.experiments.descriptions import Embeddings
from earmark.stages.glue.reading import approved_data
from earmark.stages.job import Job, Outputs


def encode(job: Job) -> Outputs:
    embeddings = Embeddings.compute(approved_data(job))
    job.resolved["audit.encoder_sha256"] = embeddings.digest
    return {"embeddings.safetensors": embeddings.dump()}
