"""Fitting the trigger detector, and measuring it on clips that it has not seen."""

from collections.abc import Callable, Sequence

import numpy as np
from safetensors.numpy import load, save

from earmark import files
from earmark.attacks import triggers
from earmark.attacks.derive import shuffled
from earmark.audit.trigger import TriggerDetector
from earmark.errors import InputError
from earmark.features import shards
from earmark.features.bank import Bank, Selection
from earmark.settings import Patch
from earmark.stages import plan
from earmark.stages.experiment import Data
from earmark.stages.findings import publish
from earmark.stages.job import Job, Outputs
from earmark.trust import manifest
from earmark.trust.ledger import Ledger
from earmark.trust.log import Approval
from earmark.trust.manifest import Sample
from earmark.trust.memo import Memo
from earmark.trust.store import Store

DETECTOR = "audit/detector.safetensors"
_SIZES, _STRENGTHS, _MOST_CLIPS = (6, 12, 18, 24), (1.0, 0.5, 0.25), 1000


def fitted(
    memo: Memo, samples: Sequence[Sample], select: Callable[[Sequence[Sample]], Selection]
) -> bytes:
    """A detector learned from the training split and calibrated on the validation split."""
    splits = [manifest.in_split(samples, name) for name in ("train", "val")]

    def compute() -> bytes:
        arrays = TriggerDetector.fit(select(splits[0]), select(splits[1])).to_arrays()
        return save(
            {name: np.array(each, order="C") for name, each in arrays.items()},
            {"earmark": "detector 1"},
        )

    hashes = [[sample.feature_sha256 for sample in split] for split in splits]
    return memo.once({"detector": hashes, "code": files.code_digest("audit")}, compute)


def opened(data: bytes) -> TriggerDetector:
    return TriggerDetector.from_arrays(load(data))


def for_approval(ledger: Ledger, approval: Approval) -> TriggerDetector:
    """The detector for an approval's data, fitted now if the workflow has not done it."""
    memo = Memo(Store(ledger.project.store), ledger)

    def select(samples: Sequence[Sample]) -> Selection:
        if (index := memo.get({"index": approval.root})) is None:
            raise InputError(
                f"The trigger detector needs the features of approval {approval.index}, and "
                f"{memo.store.folder} lacks them. Run the workflow on that data first."
            )
        return Bank(memo.store, shards.load_index(index)).select(samples)

    return opened(fitted(memo, ledger.samples(approval), select))


def fit(job: Job) -> Outputs:
    data = Data(job)
    return {"detector.safetensors": fitted(job.memo, data.samples, data.bank.select)}


def measure(job: Job) -> Outputs:
    data, detector = Data(job), opened(job.read(DETECTOR))
    samples = shuffled(data.split("test"), "detection")[:_MOST_CLIPS]
    clean, random = data.bank.select(samples)[np.arange(len(samples))], np.random.default_rng(0)
    flags = {"none": detector.flags(clean)}
    for trigger in plan.triggers(job.settings):
        flags[f"{trigger} as configured"] = detector.flags(data.stamped(samples, trigger))
    for strength in _STRENGTHS:
        for size in (size for size in _SIZES if size <= min(data.bank.shape)):
            stamped = np.empty_like(clean)
            for index, clip in enumerate(clean):
                row, column = (int(random.integers(whole - size + 1)) for whole in clip.shape)
                patch = Patch(size=(size, size), row=row, column=column, strength=strength)
                stamped[index] = triggers.patch(clip, patch, data.extremes[1])
            flags[f"patch {size}×{size} anywhere, strength {strength:g}"] = detector.flags(stamped)
    rows = [
        {
            "trigger": name,
            "clips": len(found),
            "rejected": int(found.sum()),
            "share": float(found.mean()),
        }
        for name, found in flags.items()
    ]
    shown = "trigger", "clips", "rejected", "share%"
    return publish(job, "detection.tsv", "Trigger detector", rows, shown, of_attack=False)
