"""The checks of `earmark verify --key`, which need no project: a bundle, a proof, or both."""

from pathlib import Path

from earmark import files
from earmark.bundle.opening import open_bundle
from earmark.cli.options import describe, project_here
from earmark.cli.outcome import Outcome, in_words
from earmark.errors import InputError
from earmark.trust import proof
from earmark.trust.entries import Approval
from earmark.trust.holder import Holder
from earmark.trust.ledger import Ledger
from earmark.trust.manifest import Sample


def check_proof(path: Path, holder: Holder, audio: Path | None) -> Outcome:
    """Whether a sample is in an approval that the holder's curators signed."""
    holder = holder.knowing(Ledger(project_here()).revoked)
    sample, approval = _read_proof(path, holder)
    holder.require_signed(approval.signers, f"The approval in {path}")
    lines = [f"{_placed(sample)} of", in_words(approval)]
    facts = {"sample": sample.fields(), "approval": describe(approval)}
    return Outcome(lines, facts, _audio_faults(audio, sample))


def check_bundle(
    folder: Path, holder: Holder, log: Path | None, proof_file: Path | None, audio: Path | None
) -> Outcome:
    """Whether a bundle is whole and approved and, given a proof, whether its data held a clip."""
    bundle = open_bundle(folder, holder, log)
    lines = [
        f"{folder} holds {bundle.model.name}, and its {len(bundle.contents) + 1:,} files are as "
        "they were signed.",
        in_words(bundle.approval),
        f"Signed by the curator of {' and of '.join(bundle.curators)}.",
        *(["The curators have since replaced or retired that data."] if bundle.superseded else []),
        "A key revoked after the log's last entry would not show. --log takes a newer log.",
    ]
    facts = {
        "poisoned": bundle.poisoned,
        "experiment": bundle.experiment,
        "approval": describe(bundle.approval),
        "superseded": bundle.superseded,
        "name": bundle.model.name,
        "curators": bundle.curators,
        "files": bundle.contents,
    }
    outcome = Outcome(lines, facts)
    if proof_file:
        sample, approval = _read_proof(proof_file, holder)
        if approval.root == bundle.approval.root:
            # An experiment may have changed the clip's label or split, or left it out.
            whose = "the data that this experiment altered" if bundle.experiment else "its data"
            outcome.lines.append(f"{_placed(sample)} of {whose}.")
            outcome.facts["sample"] = sample.fields()
            outcome.faults += _audio_faults(audio, sample)
        else:
            outcome.faults.append(
                f"{proof_file} is about other data than this model's. Ask for one from "
                f"`earmark prove ID --approval {bundle.approval.index}`."
            )
    return outcome


def _read_proof(path: Path, holder: Holder) -> tuple[Sample, Approval]:
    if path.stat().st_size > proof.MAX_BYTES:
        raise InputError(f"{path} is too large for a proof. To verify a result, leave out --key.")
    return proof.check(path.read_bytes(), holder.keys, str(path))


def _placed(sample: Sample) -> str:
    return f"{sample.id} is labelled {sample.label!r}, in the {sample.split} split"


def _audio_faults(audio: Path | None, sample: Sample) -> list[str]:
    if audio and files.sha256_file(audio) != sample.audio_sha256:
        return [f"{audio} is not the audio that was approved as {sample.id}."]
    return []
