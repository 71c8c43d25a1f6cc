"""Reject clips that carry a backdoor's trigger, without knowing its place, size or strength."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from earmark.audit.marks import MARKS, Marks
from earmark.errors import InputError
from earmark.ridge.clips import Clips, Floats, Mask

UPPER = 0.85  # the highest quantile that a few percent of stamped clips barely move
# Clips from one recorder share their grain so closely that any other would seem stamped.
LEAST_SPREAD = [0.3 if mark == "grain" else 0.05 for mark in MARKS]


def median_and_spread(marks: Floats) -> Floats:
    """[2, mark]: each mark's median, and the distance from there to its UPPER quantile."""
    middle, upper = np.quantile(marks, [0.5, UPPER], axis=0)
    return np.array([middle, np.maximum(upper - middle, LEAST_SPREAD)])


def _exceeded_by(scores: Floats, share: float) -> float:
    """A score that a new clip like these passes with probability at most `share` (conformal)."""
    rank = math.floor(share * (len(scores) + 1))
    return float(np.sort(scores)[-rank]) if rank else math.inf


@dataclass(frozen=True)
class TriggerDetector:
    """`guarantee` bounds the expected share of clips like the validation clips that it rejects."""

    marks: Marks
    usual: Floats  # `median_and_spread` of the training clips' marks
    threshold: float
    guarantee: float

    @classmethod
    def fit(cls, train_clips: Clips, val_clips: Clips, false_alarms: float = 0.005) -> Self:
        """Learn from training clips, of which a few may be stamped, and calibrate on clean ones.

        With n validation clips, nothing below 1 / (n + 1) can be guaranteed.
        """
        if not len(train_clips) or not 0 < false_alarms < 1:
            raise InputError(
                "The trigger detector needs training clips and a rate between 0 and 1."
            )
        marks = Marks.learn(train_clips)
        train = marks(train_clips)
        centre, spread = scale = median_and_spread(train)
        # A few validation clips give a noisy threshold, so the training clips set a floor under
        # it. Stamped ones can raise that floor no further than an exponential tail would reach.
        tail = 1 + math.log((1 - UPPER) * len(MARKS) / false_alarms) / math.log(0.5 / (1 - UPPER))
        threshold = min(tail, _exceeded_by(((train - centre) / spread).max(1), false_alarms / 2))
        guarantee = max(false_alarms, 1 / (len(val_clips) + 1))
        if len(val_clips):
            val = ((marks(val_clips) - centre) / spread).max(1)
            threshold = max(threshold, min(float(val.max()), _exceeded_by(val, false_alarms)))
        return cls(marks, scale, threshold, guarantee)

    def _standard(self, clips: Clips) -> Floats:
        return np.asarray((self.marks(clips) - self.usual[0]) / self.usual[1])

    def scores(self, clips: Clips) -> Floats:
        """Each clip's strongest mark, on a scale where a typical training clip's marks are 0."""
        return np.asarray(self._standard(clips).max(1))

    def flags(self, clips: Clips) -> Mask:
        """Whether each clip looks stamped."""
        return self.scores(clips) > self.threshold

    def reasons(self, clips: Clips) -> list[str]:
        """Each clip's strongest mark, in words."""
        return [list(MARKS.values())[mark] for mark in self._standard(clips).argmax(1)]

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        """The detector as named arrays, for a safetensors file."""
        limits = [self.threshold, self.guarantee]
        arrays = {**vars(self.marks), "yardstick": self.usual, "limits": limits}
        return {name: np.ascontiguousarray(array) for name, array in arrays.items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        """The reverse of `to_arrays`."""
        marks = Marks(arrays["levels"], arrays["steps"], arrays["usual"])
        return cls(marks, arrays["yardstick"], *arrays["limits"].tolist())
