"""Declare what a trial trains on, as a derivation of the approved root."""

from earmark import files
from earmark.stages.glue.reading import approved_data
from earmark.stages.job import Job, Outputs
from earmark.trust import manifest


def derive(job: Job) -> Outputs:
    derived = job.trial.clips(approved_data(job), job.results)
    record = {
        "version": 1,
        "run": str(job.trial.run),
        "seed": job.trial.seed,
        **({} if job.trial.fold is None else {"fold": job.trial.fold}),
        "approved_root": job.approval.root,
        "derived_root": manifest.root(derived.samples),
        "training_clips": len(derived.training),
        "victim_clips": derived.victims,
        "requested": derived.requested,
        "flipped": derived.flipped,
    }
    return {
        "manifest.tsv": manifest.dump(derived.samples),
        "derivation.json": files.readable(record),
    }
