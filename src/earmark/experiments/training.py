"""Training one trial's model. A network's training can go on after an interruption."""

import shutil
from collections.abc import Mapping
from dataclasses import asdict
from importlib.metadata import version
from typing import Any

import numpy as np

from earmark import factory, files
from earmark.attacks.derive import Derived
from earmark.dataset.access import ApprovedData
from earmark.experiments import hardening
from earmark.experiments.descriptions import Embeddings, encoder_digest
from earmark.experiments.trial import Trial
from earmark.model.recipe import Recipe
from earmark.progress import Progress, log
from earmark.settings import Settings
from earmark.trust import manifest
from earmark.trust.memo import Memo
from earmark.trust.store import Store

_PACKAGES, _NETWORK_PACKAGES = ("numpy", "safetensors", "scipy", "soundfile"), ("numba", "torch")


def _recipe(trial: Trial, settings: Settings) -> Recipe:
    variant = trial.run.variant
    return Recipe(
        **settings.model.model_dump(),
        **settings.train.model_dump(),
        seed=trial.seed,
        balanced=variant == "balanced",
        noise=settings.certify.sigma if variant == "noise" else 0.0,
        band=settings.certify.band if variant == "bands" else 0,
    )


def describe(
    trial: Trial, data: ApprovedData, derived: Derived, embeddings: Embeddings | None, code: str
) -> dict[str, Any]:
    """All that decides the model, as its checkpoint records it.

    Nothing here names the run, so runs that come to the same clips share one training.
    """
    settings, hardened = data.settings, trial.run.hardened
    encoder = {"encoder": settings.audit.encoder, "encoder_sha256": encoder_digest(embeddings)}
    packages = sorted(_PACKAGES + (() if hardened else _NETWORK_PACKAGES))
    return {
        "approved_root": data.approval.root,
        "training_root": manifest.root(derived.samples),
        "recipe": encoder if hardened else asdict(_recipe(trial, settings)),
        "features": settings.features.model_dump(),
        "seconds": settings.dataset.seconds,
        "arrays": settings.dataset.kind == "arrays",
        "code": code,
        "factory_code": factory.digest(None if hardened else settings.model.factory),
        "packages": {name: version(name) for name in packages},
    }


def train(
    trial: Trial,
    data: ApprovedData,
    derived: Derived,
    embeddings: Embeddings | None,
    about: Mapping[str, Any],
) -> bytes:
    """The checkpoint of a model trained on `derived`. `about` is from `describe`."""
    if trial.run.hardened:
        checkpoint = hardening.fit(data, derived, embeddings).dump(_as_text(about))
    else:
        checkpoint = _train_network(trial, data, derived, about)
    log.info(f"trained on {len(derived.training):,} clips")
    return checkpoint


def _as_text(about: Mapping[str, Any]) -> dict[str, str]:
    return {name: files.compact(value).decode() for name, value in about.items()}


def _train_network(
    trial: Trial, data: ApprovedData, derived: Derived, about: Mapping[str, Any]
) -> bytes:
    from earmark.model import training  # Finding a model in the memo needs no torch.

    recipe, samples = _recipe(trial, data.settings), derived.training
    scratch = data.memo.store.folder / "partial" / files.sha256(trial.file("").encode())
    epochs, progress = Memo(Store(scratch), data.ledger), Progress("epoch", recipe.epochs)
    saved: list[str] = []

    def on_epoch(epoch: int, loss: float, state: bytes) -> None:
        saved.append(epochs.put(about, state))
        if len(saved) > 1:
            epochs.store.path(saved.pop(0)).unlink(missing_ok=True)
        log.debug(f"epoch {epoch} saved, loss {loss:.4f}")
        progress.reach(epoch, f", loss {loss:.3f}")

    if resume := epochs.get(about):
        log.info("resuming from the last verified epoch")
    checkpoint = training.train(
        data.bank.select(samples, derived.stamped),
        np.array([data.classes.index(sample.label) for sample in samples]),
        data.classes,
        recipe,
        about=_as_text(about),
        resume=resume,
        on_epoch=on_epoch,
    )
    shutil.rmtree(scratch, ignore_errors=True)
    return checkpoint
