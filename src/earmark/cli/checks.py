"""`earmark verify` and `prove`"""

import os
import re
import unicodedata
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Annotated, Any

import typer

from earmark import files, parallel
from earmark.cli.approvals import describe
from earmark.cli.options import (
    AllowPoisoned,
    ConfigFiles,
    CuratorKey,
    Json,
    Output,
    deliver,
    ledger_of,
    settings_of,
    show,
)
from earmark.errors import InputError, IntegrityError, bullets
from earmark.project import ATTESTATION, Project
from earmark.trust import attestation, proof
from earmark.trust.keys import by_id, read_pem
from earmark.trust.ledger import Ledger
from earmark.trust.lineage import Lineage
from earmark.trust.log import Approval

_RESULT = re.compile(r"(?<!\S)results/\S+")
POISONED = (
    "{} is POISONED: it comes from the manifest of a declared attack. "
    "To accept it for an experiment, pass --allow-poisoned."
)


@dataclass
class Outcome:
    lines: list[str] = field(default_factory=list)
    facts: dict[str, Any] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)


def result_name(project: Project, path: Path) -> str | None:
    """The path's name under results/, if it lies there. Links inside results/ are not followed."""
    whole = Path(os.path.abspath(path))  # noqa: PTH100
    for folder in reversed(whole.parents):
        if folder.resolve() == project.results.resolve():
            return whole.relative_to(folder).as_posix()
    return None


def _approved(approval: Approval) -> str:
    return (
        f"root {approval.root}\n"
        f"approval {approval.index} of '{approval.dataset}', {approval.time}, "
        f"by key {approval.envelope.keyid[:16]}: {approval.reason!r}"
    )


def _project(project: Project, configfile: list[Path] | None) -> Outcome:
    from earmark.dataset.verification import verify_project

    found = verify_project(project, settings_of(project, configfile), parallel.usable_cores())
    lines = [f"Hashed {found.clips:,} clips, the store and {found.results:,} results."]
    lines += [f"The approved root is {found.root}."] if found.root else []
    if found.poisoned_models:
        lines.append(
            f"{len(found.poisoned_models)} models are marked as poisoned, by declared attacks."
        )
    return Outcome(lines, asdict(found), found.faults)


def _result(project: Project, name: str, configfile: list[Path] | None) -> Outcome:
    settings, ledger = settings_of(project, configfile), Ledger(project)
    lineage = Lineage(ledger, settings.dataset.name, settings.flat())
    signed, approval = lineage.follow(name), ledger.in_force(settings.dataset.name)
    chain = {
        each: {
            "stage": found.stage,
            "sha256": found.outputs[each],
            "poisoned": found.poisoned,
            "inputs": list(found.inputs),
        }
        for each, found in lineage.found.items()
        if found
    }
    facts = {
        "poisoned": bool(signed and signed.poisoned),
        "approval": describe(approval),
        "lineage": chain,
    }
    return Outcome([*lineage.lines(name), _approved(approval)], facts, lineage.faults)


def _copy(project: Project, path: Path) -> Outcome:
    ledger = ledger_of(project)
    artifact = attestation.read_copy(ledger, path)
    approval, signed = attestation.approval_of(artifact, ledger), artifact.attestation
    lines = [
        f"{path} was signed as {artifact.name} by stage '{signed.stage}'.",
        _approved(approval),
    ]
    superseded = approval != ledger.latest(approval.dataset)
    lines += ["A later approval has replaced that one."] * superseded
    facts = {"poisoned": signed.poisoned, "approval": describe(approval), "superseded": superseded}
    return Outcome(lines, {**facts, "name": artifact.name, "parameters": signed.parameters})


def _proof(project: Project, path: Path, key: Path, audio: Path | None) -> Outcome:
    given = read_pem(key)
    revoked = [each for each in Ledger(project).keys.values() if each.revoked]
    if path.stat().st_size > proof.MAX_BYTES:
        raise InputError(f"{path} is too large for a proof. To verify a result, leave out --key.")
    sample, approval = proof.check(path.read_bytes(), by_id([*given.values(), *revoked]), str(path))
    lines = [
        f"{sample.id} is labelled {sample.label!r}, in the {sample.split} split of",
        _approved(approval),
    ]
    outcome = Outcome(lines, {"sample": sample._asdict(), "approval": describe(approval)})
    if audio and files.sha256_file(audio) != sample.audio_sha256:
        outcome.faults.append(f"{audio} is not the audio that was approved as {sample.id}.")
    return outcome


def _check(
    path: Path | None, key: Path | None, audio: Path | None, configfile: list[Path] | None
) -> Outcome:
    project = Project.at()
    if (key and not path) or (audio and not key):
        raise InputError("A proof is checked with: earmark verify PROOF --key PEM [--audio CLIP]")
    if path is None:
        return _project(project, configfile)
    if path.is_dir() or not (path.exists() or attestation.sidecar(path).exists()):
        raise InputError(
            f"{path} is not a file. Name a result or a proof, or nothing to check it all."
        )
    # Only --key asks for a proof. Otherwise any proof could stand in for any unsigned file.
    if key:
        return _proof(project, path, key, audio)
    path = path.with_name(path.name.removesuffix(ATTESTATION))
    if not result_name(project, path) and not attestation.sidecar(path).exists():
        with path.open("rb") as stream:
            if proof.TYPE.encode() in stream.read(200):
                raise InputError(f"{path} looks like a proof. Give the curator's key with --key.")
    name = result_name(project, path)
    return _result(project, name, configfile) if name else _copy(project, path)


def verify(
    path: Annotated[Path | None, typer.Argument(help="A result, a checkpoint or a proof.")] = None,
    allow_poisoned: AllowPoisoned = False,
    key: CuratorKey = None,
    audio: Annotated[Path | None, typer.Option(help="A clip to hold against a proof.")] = None,
    configfile: ConfigFiles = None,
    as_json: Json = False,
) -> None:
    """Hash the whole project again, or follow one file back to the approved root."""
    try:
        outcome = _check(path, key, audio, configfile)
    except IntegrityError as error:
        outcome = Outcome(faults=[str(error)])
    if outcome.facts.get("poisoned"):
        if allow_poisoned:
            outcome.lines.append(f"{path} is POISONED, as its attestation declares.")
        else:
            outcome.faults.append(POISONED.format(path))
    count = len(outcome.faults)
    ending = f"Not verified: {count:,} fault{'s' * (count > 1)}." if count else "✓ Verified."
    facts = {"ok": not count, **outcome.facts, "faults": outcome.faults}
    show(as_json, facts, [*outcome.lines, *_grouped(outcome.faults), ending])
    raise typer.Exit(1 if count else 0)


def _grouped(faults: list[str]) -> list[str]:
    """A fault that many results share is said once, so that the others stand out."""
    alike: dict[str, list[str]] = {}
    for fault in faults:
        alike.setdefault(_RESULT.sub("each of these", fault, count=1), []).append(fault)
    lines = []
    for text, group in alike.items():
        if len(group) > 3 and (names := [m[0] for each in group if (m := _RESULT.search(each))]):
            lines.append(f"✗ {text[0].upper()}{text[1:]}\n{bullets(names, len(names))}")
        else:
            lines += [f"✗ {fault}" for fault in group]
    return lines


def prove(
    sample_id: Annotated[str, typer.Argument(metavar="ID", help="A path under dataset.path.")],
    output: Output = None,
    configfile: ConfigFiles = None,
    as_json: Annotated[bool, typer.Option("--json", hidden=True)] = False,
) -> None:
    """Write a proof, as JSON, that one sample is in the approved dataset."""
    project = Project.at()
    last = None if configfile else project.recall("last-run", dataset=str).get("dataset")
    ledger = Ledger(project)
    approval = ledger.in_force(last or settings_of(project, configfile).dataset.name)
    wanted = unicodedata.normalize("NFC", sample_id).removeprefix("./")
    deliver(proof.prove(ledger.samples(approval), approval, wanted), output)
