"""torchaudio's default resampler, a Hann-windowed sinc, as a few small matrix products.

The filter's phases repeat, so the signal is laid out with one period to a row. A band of
neighbouring outputs needs only a narrow band of each row, so the cost does not depend on how
awkward the ratio is: 44,101 Hz needs no 44,101 × 16,000 kernel.
"""

import math
from collections.abc import Iterable, Iterator
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

_CROSSINGS = 6
_ROLLOFF = 0.99
_BAND = 8


def resample(wave: NDArray[np.float64], rate: int, new_rate: int) -> NDArray[np.float64]:
    """`wave` at `new_rate`, taking it to be silent beyond both ends."""
    if rate == new_rate:
        return wave
    return _last_periods([np.zeros(_filters(rate, new_rate)[2]), wave], rate, new_rate)


def resample_stream(
    blocks: Iterable[NDArray[np.float64]], rate: int, new_rate: int
) -> Iterator[NDArray[np.float64]]:
    """What `resample` gives for all the blocks joined, a part at a time."""
    if rate == new_rate:
        yield from blocks
        return
    inputs, _, reach, _ = _filters(rate, new_rate)
    held = np.zeros(reach)
    for block in blocks:
        held = np.concatenate([held, block])
        if (periods := (len(held) - 2 * reach) // inputs) > 0:
            yield _periods(held, periods, rate, new_rate)
            held = held[periods * inputs :]
    yield _last_periods([held], rate, new_rate)


def _last_periods(
    parts: list[NDArray[np.float64]], rate: int, new_rate: int
) -> NDArray[np.float64]:
    """The outputs for `parts`, which start a reach before the first and are followed by silence."""
    inputs, outputs, reach, _ = _filters(rate, new_rate)
    count = sum(map(len, parts)) - reach
    length = -(-count * new_rate // rate)
    periods = -(-length // outputs)
    padded = np.concatenate([*parts, np.zeros(periods * inputs + reach - count)])
    return _periods(padded, periods, rate, new_rate)[:length]


def _periods(
    padded: NDArray[np.float64], periods: int, rate: int, new_rate: int
) -> NDArray[np.float64]:
    inputs, outputs, reach, bands = _filters(rate, new_rate)
    step = padded.itemsize
    rows = np.ndarray((periods, inputs + 2 * reach), padded.dtype, padded, 0, (inputs * step, step))
    result = np.empty((periods, outputs))
    for sources, targets, weights in bands:
        np.matmul(rows[:, sources], weights, out=result[:, targets])
    return result.ravel()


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
