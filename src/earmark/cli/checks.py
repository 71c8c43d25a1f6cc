"""`earmark verify` and `prove`"""

import os
import re
import unicodedata
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any

import typer

from earmark import files, parallel
from earmark.cli.options import (
    AllowPoisoned,
    ConfigFiles,
    CuratorKey,
    Json,
    Output,
    configured,
    deliver,
    describe,
    ledger_here,
    project_here,
    show,
)
from earmark.errors import InputError, IntegrityError, bullets, counted
from earmark.project import ATTESTATION, Project
from earmark.trust import attestation, gate, proof
from earmark.trust.attestation import Artifact
from earmark.trust.entries import Approval
from earmark.trust.keys import by_id, read_pem
from earmark.trust.ledger import Ledger
from earmark.trust.lineage import Lineage

_RESULT = re.compile(r"(?<!\S)results/\S+")


def marked(path: Path | None, poisoned: bool) -> str:
    """What an experiment's attestation declares."""
    if poisoned:
        return f"{path} is POISONED: it comes from the manifest of a declared attack."
    return f"{path} is an EXPERIMENT: it was not trained on exactly the approved clips and labels."


def refusal(path: Path | None, poisoned: bool) -> str:
    """Why an experiment is not accepted as the approved model."""
    return f"{marked(path, poisoned)} To accept it all the same, pass --allow-poisoned."


@dataclass
class Outcome:
    lines: list[str] = field(default_factory=list)
    facts: dict[str, Any] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)
    out_of_date: dict[str, str] = field(default_factory=dict)


def result_name(project: Project, path: Path) -> str | None:
    """The path's name under results/, if it lies there. Links inside results/ are not followed."""
    whole = Path(os.path.abspath(path))  # noqa: PTH100
    for folder in reversed(whole.parents):
        if folder.resolve() == project.results.resolve():
            return whole.relative_to(folder).as_posix()
    return None


def verified_model(ledger: Ledger, path: Path) -> Artifact:
    """The workflow's checkpoint at `path`, or in that folder. One in results/ must be current."""
    path = path / "model.safetensors" if path.is_dir() else path
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path, or train it: earmark run {path}")
    name = result_name(ledger.project, path)
    model = attestation.read_result(ledger, name) if name else attestation.read_copy(ledger, path)
    if model.attestation.stage != "train":
        raise InputError(f"{path} is no checkpoint of the workflow's. Name a model.safetensors.")
    attestation.approval_of(model, ledger)
    if name:
        attestation.check_current(model, ledger, model.attestation.dataset, {})
    return model


def _approved(approval: Approval) -> str:
    keys = ", ".join(keyid[:16] for keyid in approval.signers)
    signed = f"approval {approval.index} of '{approval.dataset}', {approval.time}, by key {keys}"
    return "\n".join(
        [f"root {approval.root}", f"{signed}: {approval.reason!r}", *gate.limits(approval)]
    )


def _project(configfile: list[Path] | None) -> Outcome:
    from earmark import config
    from earmark.dataset.verification import own_datasets, verify_project
    from earmark.stages.glue.declaration import code_of

    project, settings = configured(configfile)
    others = config.known_datasets(project)
    found = verify_project(project, settings, others, code_of, parallel.usable_cores())
    if project.demo and (own := replace(project, demo=False)).pin.exists():
        found.faults += [
            f"Dataset '{name}' is approved, but was not checked, as the config is the demo's. "
            "Name its config with --configfile."
            for name in own_datasets(Ledger(own))
        ]
    lines = [f"Hashed {found.clips:,} clips, the store and {found.results:,} results."]
    lines += [f"The approved root is {found.root}."] if found.root else []
    lines += [f"Dataset '{name}' was checked too." for name in found.datasets[1:]]
    if found.experiments:
        lines.append(
            f"Marked as experiments: {counted(len(found.experiments), 'model')}, of which "
            f"{len(found.poisoned_models):,} are poisoned by declared attacks."
        )
    if older := set(found.by_older_code) - found.out_of_date.keys():
        lines.append(f"Older code made {counted(len(older), 'result')}, from the current approval.")
    return Outcome(lines + found.notes, asdict(found), found.faults, found.out_of_date)


def _result(name: str, configfile: list[Path] | None) -> Outcome:
    from earmark.stages.glue.declaration import code_of

    project, settings = configured(configfile)
    ledger = Ledger(project)
    lineage = Lineage(ledger, settings.dataset.name, settings.flat(), code_of)
    approval, signed = ledger.in_force(settings.dataset.name), lineage.follow(name)
    chain = {
        each: {
            "stage": found.stage,
            "sha256": found.outputs[each],
            "poisoned": found.poisoned,
            "experiment": found.experiment,
            "inputs": list(found.inputs),
        }
        for each, found in lineage.found.items()
        if found
    }
    facts = {
        "poisoned": bool(signed and signed.poisoned),
        "experiment": bool(signed and signed.experiment),
        "approval": describe(approval),
        "lineage": chain,
    }
    faults = [*lineage.faults, *list(lineage.out_of_date.values())[:1]]
    return Outcome([*lineage.lines(name), _approved(approval)], facts, faults)


def _copy(path: Path) -> Outcome:
    ledger = ledger_here()
    artifact = attestation.read_copy(ledger, path)
    approval, signed = attestation.approval_of(artifact, ledger), artifact.attestation
    lines = [
        f"{path} was signed as {artifact.name} by stage '{signed.stage}'.",
        _approved(approval),
    ]
    superseded = approval != ledger.latest(approval.dataset)
    lines += ["A later approval has replaced that one."] if superseded else []
    facts = {
        "poisoned": signed.poisoned,
        "experiment": signed.experiment,
        "approval": describe(approval),
        "superseded": superseded,
    }
    return Outcome(lines, {**facts, "name": artifact.name, "parameters": signed.parameters})


def _proof(path: Path, key: Path, audio: Path | None) -> Outcome:
    given = read_pem(key)
    revoked = [each for each in Ledger(project_here()).keys.values() if each.revoked]
    if path.stat().st_size > proof.MAX_BYTES:
        raise InputError(f"{path} is too large for a proof. To verify a result, leave out --key.")
    sample, approval = proof.check(path.read_bytes(), by_id([*given.values(), *revoked]), str(path))
    lines = [
        f"{sample.id} is labelled {sample.label!r}, in the {sample.split} split of",
        _approved(approval),
    ]
    outcome = Outcome(lines, {"sample": sample.fields(), "approval": describe(approval)})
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
        return _project(configfile)
    if path.is_dir() or not (path.exists() or attestation.sidecar(path).exists()):
        raise InputError(
            f"{path} is not a file. Name a result or a proof, or nothing to check it all."
        )
    # Only --key asks for a proof. Otherwise any proof could stand in for any unsigned file.
    if key:
        return _proof(path, key, audio)
    path = path.with_name(path.name.removesuffix(ATTESTATION))
    if not result_name(project, path) and not attestation.sidecar(path).exists():
        with path.open("rb") as stream:
            if proof.TYPE.encode() in stream.read(200):
                raise InputError(f"{path} looks like a proof. Give the curator's key with --key.")
    name = result_name(project, path)
    return _result(name, configfile) if name else _copy(path)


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
    if outcome.facts.get("experiment") and allow_poisoned:
        outcome.lines.append(marked(path, outcome.facts["poisoned"]))
    elif outcome.facts.get("experiment"):
        outcome.faults.append(refusal(path, outcome.facts["poisoned"]))
    lines, failed = [*outcome.lines, *_grouped(outcome.faults)], []
    if outcome.faults:
        failed.append(counted(len(outcome.faults), "fault"))
    if outcome.out_of_date:
        lines.append(
            f"Out of date, but not tampered with: {counted(len(outcome.out_of_date), 'result')} of "
            "earlier data, settings or inputs. Run the workflow for them, or `earmark prune`."
        )
        failed.append("old results are left")
    lines.append(f"Not verified: {', and '.join(failed)}." if failed else "✓ Verified.")
    show(as_json, {"ok": not failed, **outcome.facts, "faults": outcome.faults}, lines)
    raise typer.Exit(1 if failed else 0)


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
    project = project_here()
    name = None if configfile else project.recall("last-run", dataset=str).get("dataset")
    if name is None:
        project, settings = configured(configfile)
        name = settings.dataset.name
    ledger = Ledger(project)
    approval = ledger.in_force(name)
    wanted = unicodedata.normalize("NFC", sample_id).removeprefix("./")
    deliver(proof.prove(ledger.samples(approval), approval, wanted), output)
