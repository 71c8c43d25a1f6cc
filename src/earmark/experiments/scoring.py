"""Running a trial's model on its test clips."""

import json
from collections.abc import Sequence
from contextlib import suppress

from earmark import files
from earmark.attacks.catalog import PATCH, Trigger
from earmark.dataset.access import ApprovedData
from earmark.errors import InputError
from earmark.experiments.trial import Trial
from earmark.features.shards import feature_hash
from earmark.model.recipe import Clips


def _predict(data: ApprovedData, model: bytes, clips: Clips, hashes: Sequence[str]) -> list[str]:
    def compute() -> bytes:
        from earmark.model.classifier import Classifier

        on_cpu = data.settings.train.device == "cpu"  # Never "cuda": a login node may have no GPU.
        classifier = Classifier.load(model, "cpu" if on_cpu else "auto")
        return files.compact([classifier.classes[i] for i in classifier.logits(clips).argmax(1)])

    return list(json.loads(data.memo.once(compute, model=files.sha256(model), clips=hashes)))


def predictions(trial: Trial, data: ApprovedData, model: bytes) -> dict[str, str]:
    """The class that the model gives each test clip, by id."""
    test = trial.test_clips(data)
    said = _predict(data, model, data.bank.select(test), [each.feature_sha256 for each in test])
    return {sample.id: label for sample, label in zip(test, said, strict=True)}


def triggered_predictions(
    trial: Trial, data: ApprovedData, model: bytes, trigger: Trigger
) -> dict[str, str]:
    """The class that the model gives each of the victim's test clips once it is stamped, by id."""
    victims = trial.test_clips(data, data.settings.attack.victim)
    if not victims:  # A fold may have none.
        return {}
    clips = trigger.stamp_all(data, victims)
    said = _predict(data, model, clips, [feature_hash(clip) for clip in clips])
    return {sample.id: label for sample, label in zip(victims, said, strict=True)}


def predict_ahead(trial: Trial, data: ApprovedData, model: bytes) -> None:
    """Put the usual predictions in the memo, as loading torch again takes longer than they do."""
    predictions(trial, data, model)
    with suppress(InputError):  # A patch that does not fit is a fault only where it is asked for.
        triggered_predictions(trial, data, model, PATCH)
