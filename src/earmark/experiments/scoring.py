"""Running a trial's model on its test clips."""

import json
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from earmark import files
from earmark.attacks.catalog import PATCH, Trigger
from earmark.attacks.scene import shuffled
from earmark.dataset.access import ApprovedData
from earmark.errors import InputError
from earmark.experiments.descriptions import Embeddings, encoded_rows
from earmark.experiments.trial import Trial
from earmark.features.shards import feature_hash
from earmark.model.recipe import Clips
from earmark.ridge.clips import Floats
from earmark.trust.manifest import Sample

if TYPE_CHECKING:
    from earmark.ridge.hardened import Hardened

MOST_CERTIFIED = 500  # test clips of a class in one trial, as each costs a pass over the training


@dataclass(frozen=True)
class Scorer:
    """`model` is the trial's checkpoint, and `embeddings` the trial's own."""

    trial: Trial
    data: ApprovedData
    model: bytes
    embeddings: Embeddings | None

    def predictions(self) -> dict[str, str]:
        """The class that the model gives each test clip, by id."""
        test = self.trial.test_clips(self.data)
        return self._predict(test, self.data.bank.select(test), [s.feature_sha256 for s in test])

    def triggered_predictions(self, trigger: Trigger) -> dict[str, str]:
        """The class that the model gives each of the victim's test clips once it is stamped."""
        victims = self.trial.test_clips(self.data, self.data.settings.attack.victim)
        if not victims:  # A fold may have none.
            return {}
        clips = trigger.stamp_all(self.data, victims)
        return self._predict(victims, clips, [feature_hash(clip) for clip in clips])

    def certificates(self) -> dict[str, dict[str, Any]]:
        """By id: the `flips` that the hardened model's prediction withstands, and its `rival`."""
        by_class = defaultdict(list)
        for sample in shuffled(self.trial.test_clips(self.data), "certify"):
            by_class[sample.label].append(sample)
        test = sorted(sample for each in by_class.values() for sample in each[:MOST_CERTIFIED])

        def compute() -> bytes:
            model, clips = self._hardened, self.data.bank.select(test)
            flips, rivals = model.certificates(model.description.apply(clips, self._encoded(test)))
            pairs = zip(flips.tolist(), rivals.tolist(), strict=True)
            return files.compact([{"flips": n, "rival": model.classes[at]} for n, at in pairs])

        hashes = [sample.feature_sha256 for sample in test]
        return _by_id(test, self.data.memo.once(compute, model=self._digest, clips=hashes))

    def predict_ahead(self) -> None:
        """Put the usual results in the memo, as loading the model again takes longer than they."""
        self.predictions()
        if self.trial.run.hardened:
            self.certificates()
        else:
            with suppress(InputError):  # A patch that does not fit is a fault only if asked for.
                self.triggered_predictions(PATCH)

    def _predict(
        self, samples: Sequence[Sample], clips: Clips, hashes: Sequence[str]
    ) -> dict[str, str]:
        def compute() -> bytes:
            if self.trial.run.hardened:
                logits = self._hardened.logits(clips, self._encoded(samples))
            else:
                from earmark.model.classifier import Classifier

                # Never "cuda": a login node may have no GPU.
                device = "cpu" if self.data.settings.train.device == "cpu" else "auto"
                logits = Classifier.load(self.model, device).logits(clips)
            return files.compact([self.data.classes[index] for index in logits.argmax(1)])

        return _by_id(samples, self.data.memo.once(compute, model=self._digest, clips=hashes))

    def _encoded(self, samples: Sequence[Sample]) -> Floats | None:
        return encoded_rows(self.embeddings, self.data, samples)

    @cached_property
    def _digest(self) -> str:
        return files.sha256(self.model)

    @cached_property
    def _hardened(self) -> "Hardened":
        from earmark.ridge.hardened import Hardened

        return Hardened.load(self.model)


def _by_id(samples: Sequence[Sample], values: bytes) -> dict[str, Any]:
    return {sample.id: value for sample, value in zip(samples, json.loads(values), strict=True)}
