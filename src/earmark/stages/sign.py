"""The curator's signature on the root: made on first use, and afterwards only looked up."""

from earmark.stages.job import Job, Outputs
from earmark.trust import manifest


def sign(job: Job) -> Outputs:
    if not job.ledger.latest(job.settings.dataset.name):
        from earmark.dataset.policy import approve_first_use

        samples = manifest.load(job.results.read("dataset/manifest.tsv"))
        made_with = job.results.json("dataset/commitment.json")["made_with"]
        job.notices.append(approve_first_use(job.ledger, job.settings, samples, made_with) or "")
    signed = job.approval.envelope.dump()
    job.ledger.leave_hint()
    return {"approval.json": signed}
