"""The curator's signature on the root: made on first use, and afterwards only looked up."""

from earmark.stages.job import Job, Outputs
from earmark.trust import manifest


def sign(job: Job) -> Outputs:
    if not job.ledger.pin:
        from earmark.dataset.policy import approve_first_use

        samples = manifest.load(job.results.read("dataset/manifest.tsv"))
        made_with = job.results.json("dataset/commitment.json")["made_with"]
        job.notices += approve_first_use(job.ledger, job.settings, samples, made_with)
    return {"approval.json": job.approval.envelope.dump()}
