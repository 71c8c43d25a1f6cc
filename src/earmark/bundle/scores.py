"""How well the exported model does on its own test clips."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from earmark.bundle.trained import Trained
from earmark.experiments import metrics
from earmark.experiments.interval import Interval


@dataclass(frozen=True)
class Tested:
    """For each test clip: its label, the model's, and a name shared with related clips."""

    truth: NDArray[np.str_]
    said: NDArray[np.str_]
    families: NDArray[np.str_]

    @classmethod
    def run(cls, trained: Trained) -> Self:
        """Classify the test clips, from their approved features."""
        test, model = trained.test_clips, trained.model
        return cls(
            np.array([sample.label for sample in test]),
            np.array(model.classes)[model.logits(trained.bank.select(test)).argmax(1)],
            np.array([trained.listed[sample.id]["family"] for sample in test]),
        )

    def share_right(self, among: NDArray[np.bool_] | slice = slice(None)) -> Interval | None:
        """The share of those clips that get their label, or None if there are none."""
        right = (self.truth == self.said)[among]
        # This one model is what is shipped, so other seeds add nothing to the interval.
        return Interval.measure(right, self.families[among], seed_spread=0) if len(right) else None

    def by_class(self, classes: tuple[str, ...]) -> list[dict[str, Any]]:
        """Each class's `clips`, `recall` and `precision`."""
        return [
            {
                "name": name,
                "clips": int((self.truth == name).sum()),
                "recall": self.share_right(self.truth == name),
                "precision": self.share_right(self.said == name),
            }
            for name in classes
        ]

    def metrics(self, trained: Trained) -> dict[str, Any]:
        """As in metrics.json, for the bill of materials."""
        settings = trained.artifact.attestation.settings
        pair = settings["attack.victim"], settings["attack.target"]
        found = metrics.of_model(
            self.truth.tolist(), self.said.tolist(), trained.model.classes, *pair
        )
        return found | {"synthetic": trained.is_synthetic}
