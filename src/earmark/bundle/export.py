"""Writing a bundle. The quick refusals come first, and the folder appears only once it verifies."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from earmark import code, files
from earmark.audit import detector
from earmark.bundle import backing, card, croissant, layout, privacy
from earmark.bundle import folder as folders
from earmark.bundle.opening import open_bundle
from earmark.bundle.scores import Tested
from earmark.bundle.trained import Trained
from earmark.corpus import source
from earmark.errors import InputError, bullets
from earmark.features import content
from earmark.progress import log
from earmark.report import bom
from earmark.trust import manifest
from earmark.trust.attestation import Artifact, Attestation
from earmark.trust.envelope import Envelope


@dataclass(frozen=True)
class Disclosure:
    """What the user lets a bundle show."""

    clip_names: bool = False
    clips: bool = False
    private_text: bool = False


def export(trained: Trained, envelope: bytes, folder: Path, shown: Disclosure) -> list[str]:
    """Write the model's bundle, and return what to tell the user. `envelope` is its attestation."""
    ledger, approval = trained.ledger, trained.approval
    data_folder = source.folder(ledger.project, trained.settings.dataset)
    inside_data = [] if ledger.project.root.is_relative_to(data_folder.resolve()) else [data_folder]
    folders.require_free(folder, [*ledger.project.own_folders, *inside_data])
    trained.require_exportable()
    if not shown.private_text:
        _require_nothing_private(trained, shown)
    signer = ledger.pipeline()
    trainers = Envelope.parse(envelope, layout.TRAINING).signatures_by(ledger.keys)
    keys = [signer.key, *(ledger.keys[keyid] for keyid in trainers)]
    backing.ensure_vouched(ledger, keys)

    log.info("Converting the model to ONNX, and checking that against it.")
    from earmark.bundle import runnable  # It takes seconds to import torch.

    onnx, tested = runnable.convert(trained), Tested.run(trained)
    curators = backing.own_curators(ledger)
    findings = {name: found for name in card.FINDINGS if (found := trained.finding(name))}
    bill = bom.of_model(trained.artifact, tested.metrics(trained), approval, trained.settings)
    description = croissant.describe(approval, trained.samples, trained.settings.dataset.licence)
    contents = {
        layout.CARD: card.write(trained, tested, onnx, findings, curators),
        layout.ONNX: onnx.data,
        layout.CHECKPOINT: trained.artifact.data,
        layout.TRAINING: envelope,
        layout.DETECTOR: detector.for_approval(ledger, approval),
        layout.BOM: files.readable(bill),
        layout.CROISSANT: files.readable(description),
        layout.LOG: ledger.log.dump(),
    }
    if shown.clip_names:
        contents[layout.MANIFEST] = manifest.dump(trained.samples)
    with folders.drafted(folder) as draft:
        digests = _copy_clips(trained, data_folder, draft) if shown.clips else {}
        for name, data in contents.items():
            files.write(draft / name, data)
            digests[name] = files.sha256(data)
        signed = _attestation(trained, digests, list(findings.values()))
        files.write(draft / layout.CONTENTS, signed.seal(signer))
        open_bundle(draft, curators)

    approvers = curators.among(approval.signers)
    lines = [
        f"Wrote {folder}. {layout.ONNX} is within {onnx.difference:.1g} of the model's "
        f"probabilities, on {onnx.clips} approved clips and {onnx.signals} synthetic ones.",
        f"{layout.LOG} shows the curators' names and their reasons, as `earmark log` does.",
        f"A holder needs `earmark keys export` from {' and '.join(approvers)}, sent apart from the "
        "bundle, for: earmark verify FOLDER" + " --key PEM" * len(approvers),
    ]
    if silent := backing.not_backing(ledger, approval, keys):
        lines.append(
            f"That fails until {' and '.join(silent)} has run `earmark keys vouch` for this "
            "pipeline's key, and you export again. Until then a holder needs the key of a curator "
            "who did vouch too, and --quorum."
        )
    return lines


def _require_nothing_private(trained: Trained, shown: Disclosure) -> None:
    classes = manifest.classes(trained.samples)
    names = None if shown.clip_names else privacy.private_names(trained.listed.values(), classes)
    texts = privacy.typed_texts(trained.ledger.log, trained.artifact.attestation)
    if found := privacy.findings(texts, classes, names):
        raise InputError(
            "Nothing was exported, because signed text that a bundle must carry would show a "
            f"path, a clip or a group:\n{bullets(found, 10)}\n"
            "If the bundle's holders may read that, pass --allow-private-text. An approval cannot "
            "be reworded. A setting of the model can: change it, and train again."
        )


def _copy_clips(trained: Trained, data_folder: Path, draft: Path) -> dict[str, str]:
    """Copy each approved file once, and return the copies' hashes by their names in the bundle."""
    approved = {trained.listed[each.id]["file"]: each.audio_sha256 for each in trained.samples}
    digests = {}
    for file, digest in approved.items():
        # A table may name a file outside the dataset's folder, and the copy must stay inside.
        name = layout.CLIPS + digest + Path(file).suffix.lower()
        (draft / layout.CLIPS).mkdir(exist_ok=True)
        try:
            original = (data_folder / file).open("rb")
        except OSError as error:
            raise content.unreadable(file, error) from None
        with original, (draft / name).open("wb") as copy:
            shutil.copyfileobj(original, copy)
        if files.sha256_file(draft / name) != digest:
            raise content.changed(file)
        digests[name] = digest
    return digests


def _attestation(trained: Trained, outputs: dict[str, str], read: list[Artifact]) -> Attestation:
    model, approval = trained.artifact, trained.approval
    inputs = {each.name: each.digest for each in (model, *read)}
    return Attestation(
        stage=layout.STAGE,
        dataset=approval.dataset,
        code=code.digest(__name__),
        outputs=dict(sorted(outputs.items())),
        inputs={"dataset/manifest.tsv": approval.manifest, **inputs},
        parameters={"format": layout.FORMAT},
        root=approval.root,
        approval=approval.id,
        poisoned=model.attestation.poisoned,
        experiment=model.attestation.experiment,
    )
