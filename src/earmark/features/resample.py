"""torchaudio's default resampler, a Hann-windowed sinc, as a few small matrix products.

The filter's phases repeat, so the signal is laid out with one period to a row. A band of
neighbouring outputs needs only a narrow band of each row, so the cost does not depend on how
awkward the ratio is: 44,101 Hz needs no 44,101 × 16,000 kernel.
"""

import math
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

_CROSSINGS = 6
_ROLLOFF = 0.99
_BAND = 8


def resample(wave: NDArray[np.float64], rate: int, new_rate: int) -> NDArray[np.float64]:
    """`wave` at `new_rate`, taking it to be silent beyond both ends."""
    if rate == new_rate:
        return wave
    inputs, outputs, reach, bands = _filters(rate, new_rate)
    length = -(-len(wave) * new_rate // rate)
    periods = -(-length // outputs)
    padded = np.zeros(periods * inputs + 2 * reach)
    padded[reach : reach + len(wave)] = wave
    rows = sliding_window_view(padded, inputs + 2 * reach)[::inputs]
    result = np.empty((periods, outputs))
    for sources, targets, weights in bands:
        np.matmul(rows[:, sources], weights, out=result[:, targets])
    return result.ravel()[:length]


@lru_cache(maxsize=8)
def _filters(
    rate: int, new_rate: int
) -> tuple[int, int, int, list[tuple[slice, slice, NDArray[np.float64]]]]:
    """A period's inputs and outputs, the filter's reach in inputs, and each band's weights."""
    common = math.gcd(rate, new_rate)
    down, up = rate // common, new_rate // common
    cutoff = _ROLLOFF * min(1, up / down)
    reach = math.ceil(_CROSSINGS / cutoff)
    # BLAS reads a band in place only if its rows do not overlap, so a period must be wider.
    repeats = math.ceil((2 * reach + _BAND * down / up + 2) / down)
    inputs, outputs = down * repeats, up * repeats
    bands = []
    for first in range(0, outputs, _BAND):
        end = min(first + _BAND, outputs)
        sources = slice(first * down // up, (end - 1) * down // up + 2 * reach + 1)
        taps = np.arange(sources.start, sources.stop)[:, None] - reach
        lag = (taps * up - np.arange(first, end) * down) * (cutoff / up)
        window = np.where(abs(lag) < _CROSSINGS, np.cos(lag * np.pi / _CROSSINGS / 2) ** 2, 0)
        bands.append((sources, slice(first, end), cutoff * np.sinc(lag) * window))
    return inputs, outputs, reach, bands
