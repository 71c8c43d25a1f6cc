"""The trained network, on the same kernels as in training. It needs no torch, which loads slowly.

Clips go through one at a time, so that every block's output stays in the cache.
"""

from collections.abc import Mapping
from itertools import count, takewhile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from earmark.model.fast import direct, winograd
from earmark.simd import LANES, ROWS, aligned_zeros

_EPSILON = 1e-5  # BatchNorm2d's

Floats = NDArray[np.float32]


class FrozenNetwork:
    """`weights` is the state dict of a `Network`. Several threads may call one at once."""

    def __init__(self, weights: Mapping[str, NDArray[Any]], mean: float, std: float) -> None:
        self._mean, self._scale = np.float32(mean), np.float32(1 / std)
        self._head, self._bias = weights["head.weight"], weights["head.bias"]
        names = (f"blocks.{number}." for number in count())
        self._blocks = [
            _block(weights, name)
            for name in takewhile(lambda name: f"{name}conv.weight" in weights, names)
        ]

    def logits(self, clips: NDArray[Any]) -> Floats:
        """One row per clip of raw features, and one column per class."""
        height, width = clips.shape[1:]
        image = aligned_zeros(1, height + 3, width + 3)
        inside = image[0, 1:-2, 1:-2]
        calls: list[tuple[Any, tuple[Any, ...]]] = []
        source, affine = image, None
        for taps, following in self._blocks:
            outputs = taps.shape[-1]
            pooled = aligned_zeros(1, height // 2, width // 2, outputs)
            if affine is None:
                calls.append((direct.forward, (source, taps, pooled, None)))
            else:
                total, inputs = -(-height // 4) * -(-width // 4), source.shape[3]
                work = tuple(
                    aligned_zeros(*shape) for shape in winograd.work_shapes(inputs, outputs)
                )
                results = aligned_zeros(1, 16, outputs), pooled, None
                calls.append((winograd.forward, (source, affine, taps, total, *results, work)))
            source, affine, height, width = pooled, following, height // 2, width // 2
        last = np.empty((len(clips), height * width, source.shape[3]), np.float32)
        for index, clip in enumerate(clips):
            np.subtract(clip, self._mean, out=inside, dtype=np.float32)
            inside *= self._scale
            for kernel, arguments in calls:
                kernel(*arguments)
            last[index] = source.reshape(last.shape[1:])
        scale, shift = self._blocks[-1][1]
        features = np.maximum(last * scale + shift, 0).mean(1)[:, : self._head.shape[1]]
        # A matrix product would round differently for each size of batch.
        return np.asarray(np.einsum("nc,kc->nk", features, self._head) + self._bias)


def _block(weights: Mapping[str, NDArray[Any]], name: str) -> tuple[Floats, Floats]:
    """A block's filters as its kernel takes them, and its BatchNorm as a scale and a shift."""
    gain, bias, mean, variance = (
        weights[f"{name}norm.{part}"] for part in ("weight", "bias", "running_mean", "running_var")
    )
    scale, filters = gain / np.sqrt(variance + _EPSILON), weights[f"{name}conv.weight"]
    outputs, inputs = filters.shape[:2]
    spare = (0, -outputs % LANES)
    # With the scale's sign in the filters, pooling may come first.
    taps = filters.reshape(outputs, inputs, 9).T * np.where(scale < 0, -1, 1)
    taps = np.pad(taps, ((0, 0), (0, -inputs % ROWS), spare))
    taps = taps[:, 0] if name == "blocks.0." else np.tensordot(winograd.SPREAD, taps, 1)
    aligned = aligned_zeros(*taps.shape)
    aligned[:] = taps
    return aligned, np.pad([abs(scale), bias - mean * scale], ((0, 0), spare)).astype(np.float32)
