"""How the audits read spectrograms: a few at a time, so that a corpus need not fit in memory."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from array_api_compat import array_namespace
from numpy.typing import NDArray

from earmark.model.recipe import Clips as Clips

Floats = NDArray[np.floating[Any]]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]
Rows = NDArray[np.float32]  # a vector for each clip

CHUNK_CELLS = 2**19
BLOCK = 2048


def blocks(count: int) -> list[slice]:
    """Runs of rows, so that no step needs a copy of them all."""
    return [slice(start, start + BLOCK) for start in range(0, count, BLOCK)]


def chunks(
    clips: Clips, indices: Indices | None = None
) -> Iterator[tuple[Indices, NDArray[np.float32]]]:
    """All or the chosen clips with their indices, in runs small enough to stay in cache."""
    indices = np.arange(len(clips)) if indices is None else indices
    step = max(1, CHUNK_CELLS // (clips.shape[1] * clips.shape[2]))
    for start in range(0, len(indices), step):
        where = indices[start : start + step]
        yield where, np.asarray(clips[where], np.float32)


def measure(clips: Clips, describe: Callable[[Floats], Floats]) -> Floats:
    """One row of `describe` for each clip."""
    columns = describe(np.zeros((1, *clips.shape[1:]), np.float32)).shape[1]
    rows = np.empty((len(clips), columns), np.float32)
    for where, chunk in chunks(clips):
        rows[where] = describe(chunk)
    return rows


def sample(clips: Clips, cells: int = 2**23) -> NDArray[np.float32]:
    """Evenly spaced clips, about `cells` values in all."""
    count = min(len(clips), max(16, cells // (clips.shape[1] * clips.shape[2])))
    return np.asarray(clips[np.linspace(0, len(clips) - 1, count).astype(np.intp)], np.float32)


def namespace(values: Floats) -> Any:
    """NumPy's functions for an array, and their equals for a torch tensor on its way to ONNX."""
    return np if isinstance(values, np.ndarray) else array_namespace(values)


def pool(values: Floats, size: int, axis: int) -> Floats:
    """Means of `size` neighbours along an axis, or of all of a shorter one. A remainder is cut."""
    axis, size = axis % values.ndim, min(size, values.shape[axis])
    count, before = values.shape[axis] // size, (slice(None),) * axis
    if size <= 2 or axis == values.ndim - 1:  # There NumPy adds slices faster than it averages.
        first, *others = (values[*before, start : count * size : size] for start in range(size))
        return sum(others, first) / size
    shape = *values.shape[:axis], count, size, *values.shape[axis + 1 :]
    means: Floats = values[*before, : count * size].reshape(shape).mean(axis + 1)
    return means
