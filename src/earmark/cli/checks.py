"""`earmark verify` and `prove`"""

import os
import re
import unicodedata
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated

import typer

from earmark import parallel
from earmark.bundle.opening import is_bundle
from earmark.cli import holders
from earmark.cli.options import (
    AllowPoisoned,
    ConfigFiles,
    CuratorKeys,
    Json,
    Output,
    Quorum,
    configured,
    deliver,
    describe,
    ledger_here,
    numbered,
    project_here,
    show,
)
from earmark.cli.outcome import Outcome, in_words
from earmark.errors import InputError, IntegrityError, bullets, counted
from earmark.project import ATTESTATION, Project
from earmark.trust import attestation, proof
from earmark.trust.attestation import Artifact
from earmark.trust.holder import Holder
from earmark.trust.ledger import Ledger
from earmark.trust.lineage import Lineage

_USAGE = (
    "A proof is checked with: earmark verify PROOF --key PEM [--audio CLIP]\n"
    "A bundle is checked with: earmark verify FOLDER --key PEM [--proof PROOF [--audio CLIP]]"
)
_RESULT = re.compile(r"(?<!\S)results/\S+")


def marked(path: Path | None, poisoned: bool) -> str:
    """What an experiment's attestation declares."""
    if poisoned:
        return f"{path} is POISONED: it comes from the manifest of a declared attack."
    return f"{path} is an EXPERIMENT: it was not trained on exactly the approved clips and labels."


def refusal(path: Path | None, poisoned: bool) -> str:
    """Why an experiment is not accepted as the approved model."""
    return f"{marked(path, poisoned)} To accept it all the same, pass --allow-poisoned."


def result_name(project: Project, path: Path) -> str | None:
    """The path's name under results/, if it lies there. Links inside results/ are not followed."""
    whole = Path(os.path.abspath(path))  # noqa: PTH100
    for folder in reversed(whole.parents):
        if folder.resolve() == project.results.resolve():
            return whole.relative_to(folder).as_posix()
    return None


def verified_model(ledger: Ledger, path: Path) -> Artifact:
    """The workflow's checkpoint at `path`, or in that folder. One in results/ must be current."""
    is_folder = path.is_dir() or not (path.exists() or path.suffix == ".safetensors")
    path = path / "model.safetensors" if is_folder else path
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
    return Outcome([*lineage.lines(name), in_words(approval)], facts, faults)


def _copy(path: Path) -> Outcome:
    ledger = ledger_here()
    artifact = attestation.read_copy(ledger, path)
    approval, signed = attestation.approval_of(artifact, ledger), artifact.attestation
    lines = [
        f"{path} was signed as {artifact.name} by stage '{signed.stage}'.",
        in_words(approval),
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


def _with_keys(
    path: Path, holder: Holder, log: Path | None, proof_file: Path | None, audio: Path | None
) -> Outcome:
    if path.is_dir():
        if audio and not proof_file:
            raise InputError(f"--audio is held against a proof. {_USAGE}")
        return holders.check_bundle(path, holder, log, proof_file, audio)
    if not path.exists():
        raise InputError(f"{path} does not exist. Name a bundle's folder or a proof.")
    if log or proof_file or path.suffix in (".onnx", ".safetensors"):
        raise InputError(f"{path} is a file, and a bundle is checked whole. {_USAGE}")
    return holders.check_proof(path, holder, audio)


def _in_project(path: Path | None, configfile: list[Path] | None) -> Outcome:
    project = Project.at()
    if path is None:
        return _project(configfile)
    if path.is_dir() or not (path.exists() or attestation.sidecar(path).exists()):
        raise InputError(
            f"{path} is not a file. Name a result, a bundle or a proof, or nothing to check it all."
        )
    path = path.with_name(path.name.removesuffix(ATTESTATION))
    if not result_name(project, path) and not attestation.sidecar(path).exists():
        with path.open("rb") as stream:
            if proof.TYPE.encode() in stream.read(200):
                raise InputError(f"{path} looks like a proof. Give the curator's key with --key.")
    name = result_name(project, path)
    return _result(name, configfile) if name else _copy(path)


def verify(
    path: Annotated[
        Path | None, typer.Argument(help="A result, a checkpoint, a bundle or a proof.")
    ] = None,
    allow_poisoned: AllowPoisoned = False,
    key: CuratorKeys = None,
    quorum: Quorum = None,
    proof_file: Annotated[
        Path | None, typer.Option("--proof", help="A proof to hold against a bundle.")
    ] = None,
    audio: Annotated[Path | None, typer.Option(help="A clip to hold against a proof.")] = None,
    log: Annotated[
        Path | None, typer.Option(help="A newer `earmark log export` than a bundle's own.")
    ] = None,
    configfile: ConfigFiles = None,
    as_json: Json = False,
) -> None:
    """Hash the whole project again, or follow one file or bundle back to the approved root."""
    try:
        # Only --key asks for a proof. Otherwise any proof could stand in for any unsigned file.
        if path and (key or is_bundle(path)):
            holder = Holder.with_key_files(key or [], quorum)
            outcome = _with_keys(path, holder, log, proof_file, audio)
        elif key or audio or proof_file or log or quorum is not None:
            raise InputError(_USAGE)
        else:
            outcome = _in_project(path, configfile)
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
    number: Annotated[
        int | None,
        typer.Option("--approval", metavar="N", help="An earlier approval, such as a bundle's."),
    ] = None,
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
    approval = ledger.in_force(name) if number is None else numbered(ledger, number)
    wanted = unicodedata.normalize("NFC", sample_id).removeprefix("./")
    deliver(proof.prove(ledger.samples(approval), approval, wanted), output)
