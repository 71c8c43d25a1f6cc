"""`LogMel`'s mel powers in one Numba kernel, for an FFT whose size is a power of two.

NumPy's FFT has no wide vectors. Here each lane of a vector holds one frame. A frame's even and odd
samples are the real and imaginary parts of a transform of half the size, which is then untangled.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from earmark.simd import DOUBLES, aligned_zeros, inline, kernel, load, splat, store


class MelPower:
    """Frames, [count, width], to their mel powers, [mels, count]. Threads may share one."""

    def __init__(
        self, window: NDArray[np.float64], filters: NDArray[np.float64], size: int
    ) -> None:
        half = size // 2
        angles = -2 * np.pi * np.arange(size) / size
        # The transform leaves each bin at the index that has its bits reversed.
        places = np.arange(half).reshape([2] * (half.bit_length() - 1)).T.ravel()
        used = filters > 0
        spans = np.stack([used.argmax(1), used.shape[1] - used[:, ::-1].argmax(1)], 1)
        turns = np.stack([np.cos(angles), np.sin(angles)], 1)
        # Untangling doubles each amplitude.
        self._tables = window, turns, np.append(places, 0), spans, filters / 4

    def __call__(self, frames: NDArray[np.float64]) -> NDArray[np.float64]:
        _, turns, _, _, filters = self._tables
        power = np.empty((len(filters), -(-len(frames) // DOUBLES) * DOUBLES))
        points, spectrum = (
            aligned_zeros(rows, DOUBLES, dtype=np.float64)
            for rows in (len(turns), filters.shape[1])
        )
        _mel_power(frames, self._tables, points, spectrum, power)
        return power[:, : len(frames)]


@inline
def _get(points: Any, at: int) -> Any:
    return load(points, 2 * at, 0), load(points, 2 * at + 1, 0)


@inline
def _put(value: Any, points: Any, at: int) -> None:
    store(value[0], points, 2 * at, 0)
    store(value[1], points, 2 * at + 1, 0)


@inline
def _butterfly(a: Any, b: Any) -> Any:
    return (a[0] + b[0], a[1] + b[1]), (a[0] - b[0], a[1] - b[1])


@inline
def _turned(value: Any, turns: Any, by: int) -> Any:
    """The product with the root of unity turns[by]."""
    cos, sin = splat(turns, by, 0), splat(turns, by, 1)
    return value[0] * cos - value[1] * sin, value[0] * sin + value[1] * cos


@inline
def _transform(points: Any, turns: Any) -> None:
    """Decimation in frequency, in place, two halvings at a time."""
    count = length = len(points) // 2
    while length >= 4:
        quarter, step = length // 4, len(turns) // length
        for first in range(0, count, length):
            for k in range(quarter):
                at = first + k
                a, c = _butterfly(_get(points, at), _get(points, at + 2 * quarter))
                b, d = _butterfly(_get(points, at + quarter), _get(points, at + 3 * quarter))
                a, b = _butterfly(a, b)
                c, d = (c[0] + d[1], c[1] - d[0]), (c[0] - d[1], c[1] + d[0])
                _put(a, points, at)
                _put(_turned(b, turns, 2 * k * step), points, at + quarter)
                _put(_turned(c, turns, k * step), points, at + 2 * quarter)
                _put(_turned(d, turns, 3 * k * step), points, at + 3 * quarter)
        length = quarter
    if length == 2:
        for at in range(0, count, 2):
            a, b = _butterfly(_get(points, at), _get(points, at + 1))
            _put(a, points, at)
            _put(b, points, at + 1)


@inline
def _untangle(points: Any, turns: Any, places: Any, spectrum: Any) -> None:
    """Four times the power in each bin of the real transform."""
    half = len(points) // 2
    for k in range(half // 2 + 1):
        a, b = _get(points, places[k]), _get(points, places[half - k])
        even, odd = (a[0] + b[0], a[1] - b[1]), (a[1] + b[1], b[0] - a[0])
        low, high = _butterfly(even, _turned(odd, turns, k))
        store(low[0] * low[0] + low[1] * low[1], spectrum, k, 0)
        store(high[0] * high[0] + high[1] * high[1], spectrum, half - k, 0)


@kernel
def _mel_power(frames: Any, tables: Any, points: Any, spectrum: Any, power: Any) -> None:
    window, turns, places, spans, filters = tables
    last = len(frames) - 1
    for first in range(0, len(frames), DOUBLES):
        for at in range(len(window)):
            for lane in range(DOUBLES):
                points[at, lane] = frames[np.uintp(min(first + lane, last)), at] * window[at]
        for at in range(len(window), len(points)):
            for lane in range(DOUBLES):
                points[np.uintp(at), lane] = 0
        _transform(points, turns)
        _untangle(points, turns, places, spectrum)
        for mel in range(len(filters)):
            low, end = spans[mel, 0], spans[mel, 1]
            total = splat(filters, mel, low) * load(spectrum, low, 0)
            for k in range(low + 1, end):
                total = total + splat(filters, mel, k) * load(spectrum, k, 0)
            store(total, power, mel, first)
