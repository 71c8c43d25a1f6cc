"""How the audits read spectrograms: a few at a time, so that a corpus need not fit in memory."""

from collections.abc import Callable, Iterator
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]

CHUNK_CELLS = 2**19


class Clips(Protocol):
    """An array of shape (clips, height, width), or something on disk that is indexed like one."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __len__(self) -> int: ...

    def __getitem__(self, index: Indices, /) -> Floats: ...


def chunks(clips: Clips) -> Iterator[tuple[Indices, NDArray[np.float32]]]:
    """Consecutive runs of clips with their indices, small enough to stay in cache."""
    step = max(1, CHUNK_CELLS // (clips.shape[1] * clips.shape[2]))
    for start in range(0, len(clips), step):
        where = np.arange(start, min(start + step, len(clips)))
        yield where, np.asarray(clips[where], np.float32)


def measure(clips: Clips, describe: Callable[[Floats], Floats]) -> Floats:
    """One row of `describe` for each clip."""
    columns = describe(np.zeros((1, *clips.shape[1:]), np.float32)).shape[1]
    rows = np.empty((len(clips), columns), np.float32)
    for where, chunk in chunks(clips):
        rows[where] = describe(chunk)
    return rows


def sample(clips: Clips, cells: int = 2**24) -> NDArray[np.float32]:
    """Evenly spaced clips, about `cells` values in all."""
    count = min(len(clips), max(16, cells // (clips.shape[1] * clips.shape[2])))
    return np.asarray(clips[np.linspace(0, len(clips) - 1, count).astype(np.intp)], np.float32)
