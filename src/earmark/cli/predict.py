"""`earmark predict`"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from earmark import tsv
from earmark.cli.checks import refusal, result_name
from earmark.cli.options import AllowPoisoned, Json, ledger_here, show
from earmark.errors import InputError, IntegrityError, bullets
from earmark.trust import attestation
from earmark.trust.attestation import Artifact
from earmark.trust.ledger import Ledger


def _verified(ledger: Ledger, path: Path) -> Artifact:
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


def predict(
    model: Annotated[Path, typer.Argument(help="A model.safetensors, or its folder.")],
    audio: Annotated[list[Path], typer.Argument(help="Clips, or folders of them.")],
    allow_poisoned: AllowPoisoned = False,
    as_json: Json = False,
) -> None:
    """Classify clips with a verified model, and say which look as if they carry a trigger."""
    from earmark import prediction

    ledger = ledger_here()
    checked = _verified(ledger, model)
    if checked.attestation.experiment and not allow_poisoned:
        raise IntegrityError(refusal(model, checked.attestation.poisoned))
    rows, problems = prediction.predict(ledger, checked, audio)
    columns = "file", "label", "probability", "trigger"
    show(as_json, rows, [tsv.dump(rows, columns).decode().rstrip("\n")])
    if flagged := sum(row["trigger"] for row in rows):
        print(
            f"{flagged} of {len(rows)} clips may carry a trigger. Do not trust their labels.",
            file=sys.stderr,
        )
    if problems:
        raise InputError(f"Some clips could not be classified:\n{bullets(problems)}")
