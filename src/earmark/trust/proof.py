"""Proofs that one sample is in an approved dataset, which need only the curator's public key."""

import json
from collections.abc import Sequence

from earmark import files
from earmark.errors import InputError, IntegrityError, RootMismatchError, nearest
from earmark.trust import merkle
from earmark.trust.entries import Approval
from earmark.trust.envelope import MALFORMED, Envelope
from earmark.trust.keys import CURATOR, Keys
from earmark.trust.manifest import Sample

TYPE = "urn:earmark:proof:v"  # and the version of its leaf
MAX_BYTES = 1 << 20


def _type_for(approval: Approval) -> str:
    return TYPE + ("2" if approval.covers_groups else "1")


def prove(samples: Sequence[Sample], approval: Approval, sample_id: str) -> bytes:
    """The proof, as JSON, that the approval's `samples` hold the one with this id."""
    ids = [sample.id for sample in samples]
    if sample_id not in ids:
        same_name = [each for each in ids if each.rpartition("/")[2] in sample_id]
        hint = nearest(sample_id, same_name or ids[:2000])
        raise InputError(f"'{sample_id}' is no sample of approval {approval.index}. {hint}")
    index = ids.index(sample_id)
    return files.readable(
        {
            "type": _type_for(approval),
            "sample": samples[index].fields(),
            "index": index,
            "path": merkle.prove([sample.leaf() for sample in samples], index),
            "approval": json.loads(approval.envelope.dump()),
        }
    )


def check(data: bytes, keys: Keys, name: str) -> tuple[Sample, Approval]:
    """The sample and the approval in a proof, which one of the curator `keys` must have signed."""
    step = "Ask for a new one from `earmark prove`."
    try:
        body = json.loads(data)
        sample, index = Sample(**body["sample"]), body["index"]
        shown = f"The approval in {name}"
        envelope = Envelope.parse(files.compact(body["approval"]), shown)
        statement = envelope.open(keys, CURATOR, shown, "approval")
        approval = Approval.read(envelope, statement, tuple(envelope.signatures_by(keys)))
        if body["type"] != _type_for(approval) or len(body) != 5 or type(index) is not int:
            raise ValueError
        holds = merkle.check(sample.leaf(), index, approval.size, body["path"], approval.root)
    except MALFORMED:
        raise IntegrityError(f"{name} is damaged, or is no inclusion proof. {step}") from None
    if not holds:
        raise RootMismatchError(
            f"{name} does not lead from {sample.id!r}, labelled {sample.label!r}, "
            f"to the approved root. {step}"
        )
    return sample, approval
