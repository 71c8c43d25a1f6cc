"""How an adapter gets at samples and features. Each way passes the gate."""

from earmark import tsv
from earmark.attacks.derive import Derived
from earmark.dataset.access import ApprovedData
from earmark.errors import RootMismatchError
from earmark.features import shards
from earmark.stages.job import Job
from earmark.trust import gate, manifest


def approved_data(job: Job) -> ApprovedData:
    """The dataset that the job's inputs describe, once its root is checked."""
    read = job.results.read
    return ApprovedData(
        job.ledger,
        job.settings,
        manifest.load(read("dataset/manifest.tsv")),
        shards.load_index(read("dataset/shards.json")),
        {row["id"]: row for row in tsv.load(read("dataset/clips.tsv"))},
    )


def declared_clips(job: Job, data: ApprovedData) -> Derived:
    """The clips of the job's trial, derived again and held against its signed manifest."""
    derived, declared = job.trial.clips(data, job.results), job.trial_input("manifest.tsv")
    if manifest.dump(derived.samples) != declared.data:
        raise RootMismatchError(
            f"{gate.MISMATCH}\n  results/{declared.name} is not what {job.trial.run} derives from "
            "the approved data. Delete it and run the workflow again."
        )
    return derived
