"""A vector for each clip, in which a linear model is a strong classifier and costs one solve.

Each clip is measured in several views. The kernel is a weighted sum of one Gaussian kernel per
view, so two clips count as alike when any view agrees. The vector is that kernel's Nyström map.
Labels play no part: favouring a class here would make its lookalikes seem mislabelled.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from earmark.errors import InputError
from earmark.ridge.clips import Clips, Floats, Indices, Rows, blocks, chunks, namespace
from earmark.ridge.views import TINY, views

LANDMARKS = 1536


@dataclass(frozen=True)
class Description:
    """Fitted to some clips, and then applied to any clips of the same shape.

    `encoded`, wherever it is taken, holds an encoder's embedding of each clip. It makes up half
    of the kernel, and is given either always or never.
    """

    edges: NDArray[np.int64]  # where each view's columns start, and where the last one's end
    weights: Floats  # of the views
    centre: Floats
    scale: Floats
    landmarks: Floats  # the standardised views of the clips that every clip is compared with
    whiten: Floats  # from similarities to the landmarks to the vector, largest direction first

    @classmethod
    def fit(cls, clips: Clips, encoded: Floats | None = None, among: Indices | None = None) -> Self:
        """Fit to all the clips, or to those `among` them, such as the training clips.

        Up to LANDMARKS clips, dot products of their vectors are exactly the kernel.
        """
        among = np.arange(len(clips)) if among is None else among
        chosen = np.sort(np.random.RandomState(0).permutation(among)[:LANDMARKS])
        values, edges, weights = _measure(clips, encoded, chosen)
        centre = values.mean(0)
        # A measure that is the same in every clip must not have its rounding errors magnified.
        scale = np.maximum(values.std(0), 1e-4 * np.abs(centre)) + TINY
        landmarks = _standardise(values, centre, scale)
        kernel = _similarity(landmarks, landmarks, edges, weights)
        sizes, directions = linalg.eigh(kernel.astype(np.float64), driver="evd")
        kept = np.flatnonzero(sizes > 1e-3)[::-1]
        whiten = (directions[:, kept] / np.sqrt(sizes[kept])).astype(np.float32)
        return cls(edges, weights, centre, scale, landmarks, whiten)

    def apply(self, clips: Clips, encoded: Floats | None = None) -> Rows:
        """One row for each clip, which no other of the clips affects."""
        rows = np.empty((len(clips), self.whiten.shape[1]), np.float32)
        for block in blocks(len(clips)):
            values, edges, _ = _measure(clips, encoded, np.arange(len(clips))[block])
            if not np.array_equal(edges, self.edges):
                raise InputError(
                    "These clips differ in shape or in encoder from those that the description "
                    "was fitted to. Use the same `features`, `dataset.seconds` and `audit.encoder`."
                )
            rows[block] = self.of_views(values)
        return rows

    def of_views(self, values: Floats) -> Floats:
        """The vectors of clips whose `views` lie side by side, in an array or a torch tensor."""
        kept = self.centre, self.scale, self.landmarks, self.whiten
        centre, scale, landmarks, whiten = map(namespace(values).asarray, kept)
        standard = _standardise(values, centre, scale)
        vectors: Floats = _similarity(standard, landmarks, self.edges, self.weights) @ whiten
        return vectors

    def arrays(self) -> dict[str, NDArray[Any]]:
        """Everything that `from_arrays` needs, in a form that safetensors can save."""
        return {name: np.ascontiguousarray(array) for name, array in vars(self).items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        """The inverse of `arrays`. Other names are ignored, so a model may share the file."""
        return cls(**{name: arrays[name] for name in cls.__annotations__})


def describe(clips: Clips, encoded: Floats | None = None) -> Rows:
    """The clips' vectors, under the description fitted to them."""
    return Description.fit(clips, encoded).apply(clips, encoded)


def _measure(
    clips: Clips, encoded: Floats | None, indices: Indices
) -> tuple[Floats, NDArray[np.int64], Floats]:
    """The chosen clips' views side by side, with the edges between views and their weights."""
    parts = []
    for where, chunk in chunks(clips, indices):
        found = views(chunk)
        if encoded is not None:
            found.append((1.0, encoded[where]))
        parts.append(np.hstack([view for _, view in found], dtype=np.float32))
    weights = np.array([weight for weight, _ in found], np.float32)
    edges = np.cumsum([0, *(view.shape[1] for _, view in found)], dtype=np.int64)
    return np.vstack(parts), edges, weights / weights.sum()


def _standardise(values: Floats, centre: Floats, scale: Floats) -> Floats:
    return ((values - centre) / scale).clip(-4, 4)


def _similarity(ours: Floats, theirs: Floats, edges: NDArray[np.int64], weights: Floats) -> Floats:
    """The kernel. Each view's part falls with the mean squared difference of its values."""
    xp = namespace(ours)
    # The constant gives the linear models an intercept.
    total: Floats = xp.ones((ours.shape[0], len(theirs)), dtype=xp.float32)
    for (start, end), weight in zip(pairwise(edges.tolist()), weights, strict=True):
        left, right = (side[:, start:end] * (end - start) ** -0.5 for side in (ours, theirs))
        exponent = left @ (2 * right.T)
        exponent -= xp.square(left).sum(1, keepdims=True) - float(np.log(weight))
        exponent -= xp.square(right).sum(1)
        total += xp.exp(exponent, out=exponent)
    return total
