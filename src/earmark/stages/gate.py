"""Stop unless the data has the approved root."""

from earmark import files
from earmark.dataset import census, freshness, policy
from earmark.stages.job import Job, Outputs
from earmark.trust import manifest
from earmark.trust.gate import check, limits


def gate(job: Job) -> Outputs:
    job.project.forget("seen")
    samples = manifest.load(job.results.read("dataset/manifest.tsv"))
    commitment = job.results.json("dataset/commitment.json")
    approval = check(job.ledger, job.settings.dataset.name, samples, commitment["made_with"])
    freshness.record(job.project, commitment["stamp"], commitment["shards"])
    facts = {"clips": len(samples), **{key: commitment[key] for key in ("values", "related_share")}}
    job.notices += [
        f"Gate passed: {len(samples):,} clips have the approved root {approval.root[:16]}.",
        census.leakage(commitment["related_share"]),
        *limits(approval),
        *policy.quorum_notes(job.ledger, job.settings),
    ]
    return {"gate.json": files.readable({"version": 1, **job.provenance(), **facts})}
