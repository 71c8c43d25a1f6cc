"""The trigger detector of a list of samples, as the bytes of a safetensors file."""

from collections.abc import Callable, Sequence

import numpy as np
from safetensors import numpy as safetensors

from earmark.audit.outline import Outline
from earmark.audit.trigger import TriggerDetector
from earmark.errors import InputError
from earmark.features import shards
from earmark.features.bank import Bank, Selection
from earmark.trust import archive, manifest
from earmark.trust.entries import Approval
from earmark.trust.ledger import Ledger
from earmark.trust.manifest import Sample
from earmark.trust.memo import Memo
from earmark.trust.store import Store

FILE = "audit/detector.safetensors"


def fit(
    memo: Memo, samples: Sequence[Sample], select: Callable[[Sequence[Sample]], Selection]
) -> bytes:
    """A detector learned from the training split and calibrated on the validation split."""
    splits = [manifest.in_split(samples, name) for name in ("train", "val")]

    def compute() -> bytes:
        arrays = TriggerDetector.fit(select(splits[0]), select(splits[1])).to_arrays()
        arrays["outline"] = np.array(Outline.of(select(splits[0])))
        ordered = {name: np.array(each, order="C") for name, each in arrays.items()}
        return safetensors.save(ordered, {"earmark": "detector 1"})

    return memo.once(compute, clips=[[each.feature_sha256 for each in split] for split in splits])


def load(data: bytes) -> TriggerDetector:
    """The detector in a file that `fit` wrote."""
    return TriggerDetector.from_arrays(safetensors.load(data))


def outline(data: bytes) -> Outline:
    """The outline of the training clips, in a file that `fit` wrote."""
    return Outline(*map(float, safetensors.load(data).get("outline", ())))


def for_approval(ledger: Ledger, approval: Approval) -> bytes:
    """The signed detector file of an approval's data, or else one fitted to its features."""
    store = Store(ledger.project.store)
    for signed in archive.find(ledger, approval.root, [FILE]):
        return signed.data
    for gate in archive.find(ledger, approval.root, ["dataset/gate.json"]):
        if index := store.get(gate.attestation.inputs["dataset/shards.json"]):
            bank = Bank(store, shards.load_index(index))
            return fit(Memo(store, ledger), ledger.samples(approval), bank.select)
    raise InputError(
        f"The trigger detector needs the features of approval {approval.index}, and "
        f"{store.folder} lacks them. Run the workflow on that data first."
    )
