"""The trainer, with the gate inside it."""

import shutil
from dataclasses import asdict
from importlib.metadata import version

import numpy as np

from earmark import factory, files
from earmark.model.recipe import Recipe
from earmark.progress import Progress, log
from earmark.stages.evaluation import predict_ahead
from earmark.stages.experiment import Data
from earmark.stages.job import Job, Outputs
from earmark.trust import manifest
from earmark.trust.memo import Memo
from earmark.trust.store import Store

_PACKAGES = "numba", "numpy", "safetensors", "scipy", "soundfile", "torch"


def _recipe(job: Job) -> Recipe:
    settings, variant = job.settings, job.run.variant
    return Recipe(
        **settings.model.model_dump(),
        **settings.train.model_dump(),
        seed=job.seed,
        balanced=variant == "balanced",
        noise=settings.certify.sigma if variant == "noise" else 0.0,
        band=settings.certify.band if variant == "bands" else 0,
    )


def train(job: Job) -> Outputs:
    data, recipe, dataset = Data(job), _recipe(job), job.settings.dataset
    derived = data.declared()
    # Nothing here names the run, so runs that come to the same manifest share one training.
    about = {
        "approved_root": job.approval.root,
        "training_root": manifest.root(derived.samples),
        "recipe": asdict(recipe),
        "features": job.settings.features.model_dump(),
        "seconds": dataset.seconds,
        "arrays": dataset.kind == "arrays",
        "code": files.code_digest("model"),
        "factory_code": factory.digest(recipe.factory),
        "packages": {name: version(name) for name in _PACKAGES},
    }

    def compute() -> bytes:
        from earmark.model import training

        scratch = job.project.store / "partial" / files.sha256(job.beside("").encode())
        epochs = Memo(Store(scratch), job.ledger)
        progress = Progress("epoch", recipe.epochs)
        saved: list[str] = []

        def on_epoch(epoch: int, loss: float, state: bytes) -> None:
            saved.append(epochs.put(about, state))
            if len(saved) > 1:
                epochs.store.path(saved.pop(0)).unlink(missing_ok=True)
            log.debug(f"epoch {epoch} saved, loss {loss:.4f}")
            progress.reach(epoch, f", loss {loss:.3f}")

        if resume := epochs.get(about):
            log.info("resuming from the last verified epoch")
        samples, clips = data.training(derived)
        labels = np.array([data.classes.index(sample.label) for sample in samples])
        text = {name: files.compact(value).decode() for name, value in about.items()}
        checkpoint = training.train(
            clips, labels, data.classes, recipe, about=text, resume=resume, on_epoch=on_epoch
        )
        log.info(f"trained on {len(samples):,} clips")
        predict_ahead(job, data, checkpoint)
        shutil.rmtree(scratch, ignore_errors=True)
        return checkpoint

    return {"model.safetensors": job.memo.once(about, compute)}
