"""Opening a bundle, with no project and no network.

A bundle is accepted only if, in this order:

1. a pipeline key that its log names signed its list of contents;
2. it has exactly the files in that list, each with its hash;
3. the holder's curators signed the approval, and back that pipeline key (see `trust.holder`);
4. the trainer, whose key they back too, signed the checkpoint as made from that approval.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from earmark import files
from earmark.bundle import layout
from earmark.errors import DigestError, InputError, IntegrityError, SignatureError, bullets
from earmark.project import Project
from earmark.trust import log as logs
from earmark.trust.attestation import Artifact, Attestation
from earmark.trust.entries import Approval
from earmark.trust.envelope import MALFORMED, Envelope
from earmark.trust.holder import Holder
from earmark.trust.keys import PIPELINE, Keyring, PublicKey
from earmark.trust.log import Log
from earmark.trust.logfiles import LogFiles

MOST_BYTES = 2**28  # of the log and the list of contents, which are read before anything is trusted
_KEPT = layout.CHECKPOINT, layout.TRAINING, layout.DETECTOR, layout.ONNX
_AGAIN = "Get the bundle again from where it was made, as an archive so that no byte changes."


@dataclass(frozen=True)
class Bundle:
    """A verified bundle. The bytes here are those that were hashed."""

    model: Artifact  # the checkpoint, with what the trainer signed
    detector: bytes = field(repr=False)
    onnx: bytes = field(repr=False)
    approval: Approval
    contents: dict[str, str]  # each file's hash, by name
    curators: list[str]  # those of the holder's who signed the approval
    superseded: bool  # the log has since replaced the approval, or retired its dataset

    @property
    def poisoned(self) -> bool:
        return self.model.attestation.poisoned

    @property
    def experiment(self) -> bool:
        return self.model.attestation.experiment


def is_bundle(path: Path) -> bool:
    """Whether this is a folder with a file that only bundles have. It says nothing of trust."""
    return any((path / name).exists() for name in (layout.CONTENTS, layout.LOG, layout.ONNX))


def open_bundle(folder: Path, holder: Holder, newer_log: Path | None = None) -> Bundle:
    """The bundle in `folder`. Raises `IntegrityError`, naming the files, if it fails a check.

    Revocations count from the bundle's log, from `newer_log`, and from this machine's memory.
    """
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Name the one that `earmark export` wrote.")
    log_name = str(folder / layout.LOG)
    log_data = _read(folder / layout.LOG)
    log = _sound_log(log_data, holder, log_name)
    contents, exporter = _contents(folder, log)
    read = {layout.LOG: log_data}
    _require_files(folder, contents.outputs, read)

    if newer_log:
        log = _extended(log, holder.read_log(newer_log.read_bytes(), str(newer_log)), newer_log)
    log, holder = _with_local_knowledge(log, holder)
    holder = holder.knowing(log.curators.revoked)
    entry = holder.approval(log, contents.approval, log_name)
    holder.require_vouched(log, entry, exporter, str(folder / layout.CONTENTS))

    training, trainer = _attestation(read[layout.TRAINING], log, folder / layout.TRAINING)
    holder.require_vouched(log, entry, trainer, str(folder / layout.TRAINING))
    approval = entry.approval
    return Bundle(
        _checkpoint(folder, read[layout.CHECKPOINT], training, approval),
        read[layout.DETECTOR],
        read[layout.ONNX],
        approval,
        contents.outputs,
        holder.among(entry.signers),
        is_superseded(log, approval),
    )


def is_superseded(log: Log, approval: Approval) -> bool:
    """Whether a later entry approves other data for the approval's dataset, or retires it."""
    *_, last = (
        entry
        for entry in log.entries
        if entry.kind in ("approval", "retire") and approval.dataset in entry.statement.subjects
    )
    return last.kind == "retire" or last.approval.root != approval.root


def _read(path: Path) -> bytes:
    if not path.is_file():
        raise DigestError(f"{path} is missing. {_AGAIN}")
    if path.stat().st_size > MOST_BYTES:
        raise DigestError(f"{path} is over the limit of {MOST_BYTES >> 20} MiB. {_AGAIN}")
    return path.read_bytes()


def _sound_log(data: bytes, holder: Holder, name: str) -> Log:
    try:
        return holder.read_log(data, name)
    except IntegrityError as error:
        cause = str(error).partition(". ")[0].rstrip(".")  # Its next step is for a project.
        raise type(error)(f"{cause}. {_AGAIN}") from None


def _attestation(data: bytes, log: Log, path: Path) -> tuple[Attestation, str]:
    """An attestation, and the id of its key. The log names that key, which is not yet trust."""
    named = log.keys(frozenset()).values()
    keys = {key.id: PublicKey(PIPELINE, key.raw) for key in named if key.role == PIPELINE}
    try:
        signed, envelope = Attestation.open(data, keys, str(path)), Envelope.parse(data, str(path))
    except SignatureError as error:
        log_too = f" It or {layout.LOG} has been changed." if "unknown key" in str(error) else ""
        raise SignatureError(f"{error}{log_too} {_AGAIN}") from None
    except MALFORMED:
        raise SignatureError(f"{path} is no whole attestation. {_AGAIN}") from None
    return signed, next(iter(envelope.signatures_by(keys)))


def _contents(folder: Path, log: Log) -> tuple[Attestation, str]:
    """Check 1."""
    path = folder / layout.CONTENTS
    data = _read(path)
    signed, keyid = _attestation(data, log, path)
    # No hash covers this file, and a signature covers only its payload. So it has one spelling.
    envelope = Envelope.parse(data, str(path))
    if envelope.dump() != data or [each.keyid for each in envelope.signatures] != [keyid]:
        raise DigestError(f"{path} has changed since it was signed. {_AGAIN}")
    if signed.stage != layout.STAGE or not signed.outputs.keys() >= {*_KEPT, layout.LOG}:
        raise SignatureError(f"{path} is the attestation of something else. {_AGAIN}")
    if signed.parameters.get("format") != layout.FORMAT:
        raise InputError(f"{folder} is a bundle from a newer Earmark. Upgrade to open it.")
    return signed, keyid


def _names_in(folder: Path) -> Iterator[str]:
    """All that is no plain folder, hidden or not. A link to a folder is not followed."""

    def refuse(error: OSError) -> None:
        raise error

    for place, folders, others in os.walk(folder, onerror=refuse):
        links = [name for name in folders if Path(place, name).is_symlink()]
        yield from (Path(place, name).relative_to(folder).as_posix() for name in others + links)


def _require_files(folder: Path, listed: dict[str, str], read: dict[str, bytes]) -> None:
    """Check 2. The files that a caller will use are added to `read`, and hashed there."""
    found, faults = set(_names_in(folder)) - {layout.CONTENTS}, []
    for name in sorted(found | listed.keys()):
        path = folder / name
        if name not in listed:
            faults.append(f"{path} has been added")
        elif name not in found or not path.is_file():
            faults.append(f"{path} is missing")
        elif files.sha256_file(path) != listed[name]:  # So a file of any size is safe to meet.
            faults.append(f"{path} has changed")
        elif name in _KEPT:
            read[name] = path.read_bytes()
    if not faults:
        changed = (name for name, data in read.items() if files.sha256(data) != listed[name])
        faults = [f"{folder / name} changed while it was read" for name in changed]
    if faults:
        raise DigestError(
            f"{folder} is not as it was signed:\n{bullets(faults)}\n"
            f"Move out what was added. For the rest: {_AGAIN}"
        )


def _extended(log: Log, newer: Log, path: Path) -> Log:
    try:
        logs.require_extension(newer.envelopes, log.envelopes, str(path))
    except IntegrityError as error:
        raise type(error)(
            f"{error} the bundle's log. Ask a curator for a current `earmark log export`."
        ) from None
    return newer


def _with_local_knowledge(log: Log, holder: Holder) -> tuple[Log, Holder]:
    """On a machine that has seen more of this project, a bundle cannot hide that by a short log."""
    with suppress(OSError):  # A holder needs no EARMARK_HOME.
        project = Project.at()
        own = Keyring(project.home).public_keys().values()
        holder = holder.knowing([key.id for key in own if key.revoked])
        seen = LogFiles(project).remembered(logs.project_of(log.envelopes, layout.LOG))
        with suppress(IntegrityError):
            logs.require_extension(seen, log.envelopes, "")
            log = Log.replay(seen, "the log that this machine has seen")
    return log, holder


def _checkpoint(folder: Path, data: bytes, signed: Attestation, approval: Approval) -> Artifact:
    """Check 4."""
    name = {digest: name for name, digest in signed.outputs.items()}.get(files.sha256(data))
    made_from = (
        signed.stage,
        signed.approval,
        signed.root,
        signed.inputs.get("dataset/manifest.tsv"),
    )
    if name is None or made_from != ("train", approval.id, approval.root, approval.manifest):
        raise SignatureError(
            f"{folder / layout.TRAINING} does not say that {layout.CHECKPOINT} was trained on the "
            f"data of approval {approval.index}. {_AGAIN}"
        )
    return Artifact(name, data, signed)
