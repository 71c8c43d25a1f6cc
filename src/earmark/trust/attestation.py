"""What a stage signs about its outputs, and how a reader checks a file against that.

A file in results/ is accepted only if, in this order:

1. a pipeline key that is known and not revoked signed the attestation beside it;
2. the attestation names this very path, so that no other signed file can stand in for it;
3. the bytes read have the hash that it gives;
4. it was made from the approved root, under an approval that the log holds;
5. it was made with the settings that the config has now.
"""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any

from earmark import files
from earmark.errors import (
    DigestError,
    IntegrityError,
    OutOfDateError,
    SignatureError,
    SubstitutionError,
)
from earmark.project import ATTESTATION
from earmark.trust.entries import Approval
from earmark.trust.envelope import Envelope, Statement, digests_of, resources
from earmark.trust.keys import PIPELINE, Keys, Signer
from earmark.trust.ledger import Ledger

REBUILD = "Delete it and, if it is still wanted, name it as a target of the workflow."


@dataclass(frozen=True)
class Attestation:
    stage: str
    dataset: str
    code: str
    outputs: dict[str, str]
    inputs: dict[str, str] = field(default_factory=dict)
    parameters: dict[str, str] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)  # its own and those of its inputs
    root: str | None = None
    approval: str | None = None  # None before the gate
    poisoned: bool = False  # by a declared attack
    experiment: bool = False  # trained on anything but exactly the approved clips and labels

    def seal(self, signer: Signer) -> bytes:
        """The signed envelope, as its file's bytes."""
        predicate: dict[str, Any] = asdict(self) | {"inputs": resources(self.inputs)}
        return Envelope.seal(Statement("stage", predicate.pop("outputs"), predicate), signer).dump()

    @classmethod
    def open(cls, data: bytes, keys: Keys, name: str) -> "Attestation":
        """The attestation in an envelope that a good pipeline key among `keys` has signed."""
        found = Envelope.parse(data, name).open(keys, PIPELINE, name, "stage")
        values: dict[str, Any] = found.predicate | {"outputs": found.subjects}
        values["inputs"] = digests_of(values["inputs"])
        # Release 0.1 marked attacks only, but it signed the run's name.
        altered = values["parameters"].get("run", "").startswith(("thin-", "repaired/"))
        values.setdefault(
            "experiment", values["poisoned"] or (altered and "seed" in values["parameters"])
        )
        return cls(**{each.name: values[each.name] for each in fields(cls)})


@dataclass(frozen=True)
class Artifact:
    """Bytes that were checked, so that nobody needs to read the file again."""

    name: str
    data: bytes = field(repr=False)
    attestation: Attestation

    @property
    def digest(self) -> str:
        return self.attestation.outputs[self.name]


def sidecar(path: Path) -> Path:
    """Where the attestation of a file lies."""
    return path.with_name(path.name + ATTESTATION)


def _read(path: Path, keys: Keys, shown: str, step: str) -> tuple[bytes, Attestation]:
    if not path.is_file():
        raise DigestError(f"{shown} is missing. Name it as a target of the workflow to restore it.")
    if not sidecar(path).is_file():
        raise SignatureError(f"{shown} has no attestation, {sidecar(path).name}. {step}")
    try:
        signed = Attestation.open(sidecar(path).read_bytes(), keys, f"The attestation of {shown}")
    except SignatureError as error:
        if "unknown key" in str(error) or "vouched" in str(error):
            step += " If a colleague made it, a curator can run `earmark keys vouch` for their key."
        raise SignatureError(f"{error} {step}") from None
    return path.read_bytes(), signed


def check_bytes(name: str, data: bytes, attestation: Attestation) -> Artifact:
    """Checks 2 and 3."""
    if name not in attestation.outputs:
        others = ", ".join(attestation.outputs)
        raise SubstitutionError(f"results/{name} has the attestation of {others}. {REBUILD}")
    if files.sha256(data) != attestation.outputs[name]:
        raise DigestError(f"results/{name} has changed since it was signed. {REBUILD}")
    return Artifact(name, data, attestation)


def read_result(ledger: Ledger, name: str) -> Artifact:
    """Checks 1 to 3, on the file `name` under results/."""
    path = ledger.project.results / name
    return check_bytes(name, *_read(path, ledger.keys, f"results/{name}", REBUILD))


def read_copy(ledger: Ledger, path: Path) -> Artifact:
    """Checks 1 and 3, on a file outside results/, which goes by the name that it was signed as."""
    step = "Copy the file and its attestation again from where they were made."
    data, attestation = _read(path, ledger.keys, str(path), step)
    name = {digest: name for name, digest in attestation.outputs.items()}.get(files.sha256(data))
    if name is None:
        raise DigestError(f"{path} has changed since it was signed. {step}")
    return Artifact(name, data, attestation)


def approval_of(artifact: Artifact, ledger: Ledger) -> Approval:
    """The good approval that the artifact was made under, whether or not it is the latest."""
    signed, shown = artifact.attestation, f"results/{artifact.name}"
    if signed.stage == "external":
        shown = artifact.name
    if not ledger.approvals:
        ledger.in_force(signed.dataset)  # That raises, and says why there are none.
    for approval in reversed(ledger.history(signed.dataset)):
        # Before the gate there is no approval to name, but a manifest is one's subject.
        committed = signed.approval is None and approval.manifest in signed.outputs.values()
        if committed or (approval.id == signed.approval and approval.root == signed.root):
            if ledger.is_revoked(approval):
                raise OutOfDateError(
                    f"{shown} rests on approval {approval.index}, whose key is revoked. "
                    "Approve the data again, and run the workflow."
                )
            return approval
    if signed.approval is None:
        raise IntegrityError(f"{shown} was made before the gate, and no approval names it.")
    raise IntegrityError(
        f"{shown} rests on an approval that is not in this project's log. It is another project's "
        "or another branch's, or the log here is behind: see `git pull` and `earmark log import`."
    )


def check_current(
    artifact: Artifact, ledger: Ledger, dataset: str, settings: Mapping[str, Any]
) -> None:
    """Checks 4 and 5. Settings that `settings` does not list are not compared."""
    signed, shown = artifact.attestation, f"results/{artifact.name}"
    step = "If the workflow does not bring it up to date, delete it and name it as a target."
    if signed.dataset != dataset:
        raise OutOfDateError(f"{shown} is from '{signed.dataset}', not '{dataset}'. {step}")
    if signed.approval is not None:
        approval_of(artifact, ledger)
    if signed.root is not None and signed.root != (approved := ledger.in_force(dataset)).root:
        raise OutOfDateError(
            f"{shown} was made from root {signed.root[:16]}, but approval {approved.index} "
            f"is of root {approved.root[:16]}. {step}"
        )
    for name, value in signed.settings.items():
        if settings.get(name, value) != value:
            raise OutOfDateError(
                f"{shown} was made with {name} {value}, but the config has {settings[name]}. {step}"
            )
