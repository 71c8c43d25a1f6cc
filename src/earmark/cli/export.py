"""`earmark export`"""

from pathlib import Path
from typing import Annotated

import typer

from earmark.cli.checks import marked, refusal, verified_model
from earmark.cli.options import AllowPoisoned, ConfigFiles, configured
from earmark.errors import InputError, IntegrityError
from earmark.trust.attestation import sidecar
from earmark.trust.ledger import Ledger

ClipNames = Annotated[
    bool, typer.Option("--with-clip-names", help="Add the manifest: names, labels and groups.")
]
Clips = Annotated[bool, typer.Option("--with-clips", help="Add the manifest and the audio.")]
PrivateText = Annotated[
    bool,
    typer.Option(
        "--allow-private-text", help="Accept a path, a clip or a group in a reason or a setting."
    ),
]


def export(
    model: Annotated[Path, typer.Argument(help="A model.safetensors, or its folder.")],
    folder: Annotated[Path, typer.Argument(help="A new folder for the bundle.")],
    allow_poisoned: AllowPoisoned = False,
    with_clip_names: ClipNames = False,
    with_clips: Clips = False,
    allow_private_text: PrivateText = False,
    configfile: ConfigFiles = None,
) -> None:
    """Write a model as a bundle: ONNX, a model card, and all that verifies it anywhere."""
    from earmark import config
    from earmark.bundle import export as bundles
    from earmark.bundle.trained import Trained

    project, settings = configured(configfile)
    ledger, path = Ledger(project), model / "model.safetensors" if model.is_dir() else model
    checked = verified_model(ledger, path)
    signed = checked.attestation
    if signed.experiment and not allow_poisoned:
        raise IntegrityError(refusal(model, signed.poisoned))
    known = config.known_datasets(project) | {settings.dataset.name: settings}
    if signed.dataset not in known:
        raise InputError(
            f"{model} is from dataset '{signed.dataset}', but the config is about "
            f"'{settings.dataset.name}'. Name the model's config with --configfile."
        )
    trained = Trained(ledger, known[signed.dataset], checked)
    shown = bundles.Disclosure(with_clip_names or with_clips, with_clips, allow_private_text)
    lines = bundles.export(trained, sidecar(path).read_bytes(), folder, shown)
    print(*lines, *([marked(folder, signed.poisoned)] if signed.experiment else []), sep="\n")
