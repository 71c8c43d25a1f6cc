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
_BAND = 8  # outputs, which are two of the compiled kernel's vectors

Floats = NDArray[np.float64]


def resample(wave: Floats, rate: int, new_rate: int, compiled: bool = False) -> Floats:
    """`wave` at `new_rate`, taking it to be silent beyond both ends. `compiled` loads Numba."""
    if rate == new_rate:
        return wave
    bank = _filter_bank(rate, new_rate)
    return bank.last_periods([np.zeros(bank.reach), wave], compiled)


def resample_stream(blocks: Iterable[Floats], rate: int, new_rate: int) -> Iterator[Floats]:
    """What `resample` gives for all the blocks joined, a part at a time. It loads Numba."""
    if rate == new_rate:
        yield from blocks
        return
    bank = _filter_bank(rate, new_rate)
    held = np.zeros(bank.reach)
    for block in blocks:
        held = np.concatenate([held, block])
        if (count := (len(held) - 2 * bank.reach) // bank.inputs) > 0:
            yield bank.periods(held, count, compiled=True)
            held = held[count * bank.inputs :]
    yield bank.last_periods([held], compiled=True)


class _FilterBank:
    """A period turns `inputs` samples into `outputs`, and reads `reach` more on each side."""

    def __init__(self, rate: int, new_rate: int) -> None:
        common = math.gcd(rate, new_rate)
        down, up = rate // common, new_rate // common
        cutoff = _ROLLOFF * min(1, up / down)
        self.reach = reach = math.ceil(_CROSSINGS / cutoff)
        # BLAS reads a band in place only if its rows do not overlap, so a period must be wider.
        repeats = math.ceil((2 * reach + _BAND * down / up + 2) / down)
        self.inputs, self.outputs = down * repeats, up * repeats
        firsts = np.arange(0, self.outputs, _BAND)
        lasts = np.minimum(firsts + _BAND, self.outputs) - 1
        # For each band of outputs: the inputs that it reads, and their weights, [input, output].
        self._sources = np.stack([firsts * down // up, lasts * down // up + 2 * reach + 1], 1)
        taps = self._sources[:, :1] + np.arange(np.diff(self._sources).max()) - reach
        targets = firsts[:, None] + np.arange(_BAND)
        lag = (taps[:, :, None] * up - targets[:, None] * down) * (cutoff / up)
        window = np.where(abs(lag) < _CROSSINGS, np.cos(lag * np.pi / _CROSSINGS / 2) ** 2, 0)
        self._weights = cutoff * np.sinc(lag) * window

    def periods(self, padded: Floats, count: int, compiled: bool) -> Floats:
        """The first `count` periods of a signal that starts `reach` samples early."""
        shape, step = (count, self.inputs + 2 * self.reach), padded.itemsize
        rows = np.ndarray(shape, padded.dtype, padded, 0, (self.inputs * step, step))
        result = np.empty((count, len(self._weights), _BAND))
        if compiled:
            from earmark.features import polyphase

            polyphase.product(rows, self._sources, self._weights, result)
        else:
            for band, (first, end) in enumerate(self._sources.tolist()):
                np.matmul(
                    rows[:, first:end], self._weights[band, : end - first], out=result[:, band]
                )
        return result.reshape(count, _BAND * len(self._weights))[:, : self.outputs].ravel()

    def last_periods(self, parts: list[Floats], compiled: bool) -> Floats:
        """As `periods`, for all that is left of a signal."""
        left = sum(map(len, parts)) - self.reach
        count = -(-left // self.inputs)
        padded = np.concatenate([*parts, np.zeros(count * self.inputs + self.reach - left)])
        return self.periods(padded, count, compiled)[: -(-left * self.outputs // self.inputs)]


_filter_bank = lru_cache(maxsize=8)(_FilterBank)
