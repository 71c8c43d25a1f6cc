"""Running a model on the test split."""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from earmark import files
from earmark.errors import InputError
from earmark.features.shards import feature_hash
from earmark.model.recipe import Clips
from earmark.report import bom, metrics
from earmark.stages.experiment import Data
from earmark.stages.job import Job, Outputs
from earmark.trust.log import Approval


def _predict(job: Job, model: bytes, clips: Clips, hashes: Sequence[str]) -> list[str]:
    """The class that the model gives each clip. `hashes` identify the clips."""

    def compute() -> bytes:
        from earmark.model.classifier import Classifier

        on_cpu = job.settings.train.device == "cpu"  # Never "cuda": a login node may have no GPU.
        classifier = Classifier.load(model, "cpu" if on_cpu else "auto")
        return files.compact([classifier.classes[i] for i in classifier.logits(clips).argmax(1)])

    recipe = {"predict": files.sha256(model), "clips": hashes, "code": files.code_digest("model")}
    return list(json.loads(job.memo.once(recipe, compute)))


def _predict_test(job: Job, data: Data, model: bytes) -> list[str]:
    test = data.split("test")
    return _predict(job, model, data.bank.select(test), [sample.feature_sha256 for sample in test])


def _predict_stamped(job: Job, data: Data, model: bytes, kind: str) -> list[str]:
    clips = data.stamped(data.split("test", job.settings.attack.victim), kind)
    return _predict(job, model, clips, [feature_hash(clip) for clip in clips])


def predict_ahead(job: Job, data: Data, model: bytes) -> None:
    """Store the usual predictions now, since loading torch again takes longer than they do."""
    _predict_test(job, data, model)
    with suppress(InputError):  # A patch that does not fit is a fault only where it is asked for.
        _predict_stamped(job, data, model, "patch")


def baseline_recipe(job: Job, approval: Approval, seed: int) -> dict[str, Any]:
    """Where a clean model's predictions wait, to be the baseline after the next approval."""
    return {"baseline": approval.root, "seed": seed, **job.settings.flat("model", "train")}


def evaluate(job: Job) -> Outputs:
    data, attack = Data(job), job.settings.attack
    test, derivation = data.split("test"), job.json(job.beside("derivation.json"))
    model = job.inputs[job.beside("model.safetensors")]
    predicted = _predict_test(job, data, model.data)
    by_id = {sample.id: label for sample, label in zip(test, predicted, strict=True)}
    if str(job.run) == "clean":
        job.memo.put(baseline_recipe(job, job.approval, job.seed), files.compact(by_id))
    truth = [sample.label for sample in test]
    record = {
        "version": 1,
        **{key: derivation[key] for key in ("run", "seed", "training_clips", "victim_clips")},
        "clips": len(data.samples),
        "poisoned": job.run.poisoned,
        "requested": derivation["requested"],
        "flipped": len(derivation["flipped"]),
        **metrics.of(truth, predicted, data.classes, attack.victim, attack.target),
        **job.provenance(),
        "predictions": by_id,
    }
    return {
        "metrics.json": files.readable(record),
        "bom.cdx.json": files.readable(bom.of(model, record, job.approval, job.settings)),
    }


def trigger(job: Job) -> Outputs:
    """The attack's success on victim test clips that carry the trigger."""
    data, attack, kind = Data(job), job.settings.attack, job.wildcards["trigger"]
    predicted = _predict_stamped(job, data, job.read(job.beside("model.safetensors")), kind)
    record = {"version": 1, "triggered_asr": predicted.count(attack.target) / len(predicted)}
    return {f"triggered-{kind}.json": files.readable({**record, **job.provenance()})}
