"""A checkpoint of any kind, with its features and its trigger detector, behind one call."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from earmark.audit import detector
from earmark.experiments import checkpoints
from earmark.features.decode import Wave
from earmark.model import about
from earmark.prediction import kinds
from earmark.ridge.clips import CHUNK_CELLS, Floats, Indices, Mask
from earmark.trust.attestation import Artifact
from earmark.trust.entries import Approval

T = TypeVar("T")


class Verdicts(NamedTuple):
    """What a model says of some clips, with a row for each."""

    chances: Floats  # [clip, class]
    triggers: Mask
    certificates: Indices  # zeros, if the model gives none


class Model:
    """All arguments must have been verified. Several threads may use one at once.

    `onnx` is given if they come from a bundle.
    """

    def __init__(
        self,
        checkpoint: Artifact,
        detector_file: bytes,
        approval: Approval,
        onnx: bytes | None = None,
    ) -> None:
        header = about.description(checkpoint.data)
        self.classes: tuple[str, ...] = tuple(header["classes"])
        self.shape: tuple[int, ...] = tuple(header["shape"])
        self.extract = checkpoints.extractor(checkpoint, approval, compiled=True)
        self._detector, self.outline = detector.load(detector_file), detector.outline(detector_file)
        self.false_alarms = self._detector.guarantee
        self.certifies = about.is_hardened(checkpoint.data)
        self._classify = kinds.classifier(checkpoint, onnx)

    def __call__(self, features: Sequence[NDArray[Any]], waves: Sequence[Wave]) -> Verdicts:
        """Judge clips, given as `extract` makes them. Arrays have no `waves`."""
        clips = np.stack(features, dtype=np.float32)
        logits, certificates = self._classify(clips, waves)
        chances = np.exp(logits - logits.max(1, keepdims=True))
        return Verdicts(
            chances / chances.sum(1, keepdims=True),
            self._detector.flags(clips),
            np.zeros(len(clips), np.intp) if certificates is None else certificates,
        )

    def batches(self, items: Sequence[T]) -> list[Sequence[T]]:
        """`items`, each standing for a clip, in runs that are quick to judge together."""
        size = max(1, CHUNK_CELLS // math.prod(self.shape))
        return [items[first : first + size] for first in range(0, len(items), size)]

    def warm_up(self) -> None:
        """Load the kernels now, so that forked workers do not each load or compile them."""
        samples = round(self.extract.seconds * self.extract.features.sample_rate)
        noise = np.random.default_rng(0).normal(0, 0.1, samples)
        self([np.resize(noise, self.shape)], [] if self.extract.arrays else [noise])
