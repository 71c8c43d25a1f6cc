"""`earmark predict`"""

import sys
from contextlib import closing
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from earmark.bundle.opening import is_bundle, open_bundle
from earmark.cli.checks import refusal, verified_model
from earmark.cli.options import AllowPoisoned, CuratorKeys, Json, Quorum, ledger_here
from earmark.errors import InputError, IntegrityError, bullets
from earmark.progress import Bar, log
from earmark.trust import attestation
from earmark.trust.attestation import Artifact
from earmark.trust.entries import Approval
from earmark.trust.holder import Holder

if TYPE_CHECKING:
    from earmark.prediction.model import Model


class Format(StrEnum):
    tsv = "tsv"
    json = "json"
    raven = "raven"
    audacity = "audacity"


def _load(path: Path, keys: list[Path], quorum: int | None, allow_poisoned: bool) -> "Model":
    """The verified model in a bundle, or else in the project here."""
    from earmark.audit import detector
    from earmark.prediction.model import Model

    def admit(model: Artifact, approval: Approval, replaced: bool) -> None:
        if model.attestation.experiment and not allow_poisoned:
            raise IntegrityError(refusal(path, model.attestation.poisoned))
        if replaced:
            log.warning(
                f"This model is from approval {approval.index}, which a later one replaced."
            )

    if keys or quorum is not None or is_bundle(path):
        bundle = open_bundle(path, Holder.with_key_files(keys, quorum))
        admit(bundle.model, bundle.approval, bundle.superseded)
        return Model(bundle.model, bundle.detector, bundle.approval, bundle.onnx)
    ledger = ledger_here()
    model = verified_model(ledger, path)
    approval = attestation.approval_of(model, ledger)
    admit(model, approval, approval != ledger.latest(approval.dataset))
    return Model(model, detector.for_approval(ledger, approval), approval)


def _format(asked: Format | None, as_json: bool, output: Path | None) -> Format:
    if as_json and asked not in (None, Format.json):
        raise InputError(f"--json and --format {asked} disagree. Pass one of them.")
    name = output.name.lower() if output else ""
    if as_json or (not asked and name.endswith(".json")):
        return Format.json
    return asked or (Format.raven if name.endswith(".selections.txt") else Format.tsv)


def predict(
    model: Annotated[
        Path, typer.Argument(help="A model.safetensors, its folder, or an exported bundle.")
    ],
    audio: Annotated[list[Path], typer.Argument(help="Clips, recordings, or folders of them.")],
    classes: Annotated[
        list[str] | None,
        typer.Option("--class", metavar="NAME", help="Give only this class. Repeatable."),
    ] = None,
    min_probability: Annotated[
        float, typer.Option(metavar="P", help="Leave out rows that are less sure than this.")
    ] = 0.0,
    keep_quiet: Annotated[
        bool,
        typer.Option("--keep-quiet", help="Also label what is quieter than any training clip."),
    ] = False,
    form: Annotated[Format | None, typer.Option("--format", help="By default, tsv.")] = None,
    as_json: Json = False,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="A file or, for raven and audacity, also a folder."),
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Replace Raven or Audacity files that exist.")
    ] = False,
    key: CuratorKeys = None,
    quorum: Quorum = None,
    allow_poisoned: AllowPoisoned = False,
) -> None:
    """Classify clips, and find the events in long recordings, with a verified model.

    Each row also says whether the audio looks as if it carries a trigger.
    """
    from earmark.prediction import files
    from earmark.prediction.output import Output
    from earmark.prediction.summary import Summary

    if not 0 <= min_probability <= 1:
        raise InputError(f"--min-probability is {min_probability:g}. Give a number from 0 to 1.")
    output = None if str(output) == "-" else output
    form = _format(form, as_json, output)
    loaded = _load(model, key or [], quorum, allow_poisoned)
    summary = Summary(loaded, classes or [], min_probability)
    found, problems = files.find(audio, loaded.extract.arrays)
    if not found:
        raise InputError("\n".join(problems))
    destination = Output(loaded, form, output, found, force)
    with (
        closing(Bar("Audio read:", sum(file.size for file in found))) as bar,
        closing(files.classify(loaded, found, keep_quiet, bar)) as outcomes,
    ):
        destination.write(summary.chosen(outcomes), bar.clear)
    for note in summary.notes():
        print(note, file=sys.stderr)
    if problems := problems + summary.problems:
        raise InputError(f"Some files could not be classified:\n{bullets(problems)}")
