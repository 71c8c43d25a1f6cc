"""torchaudio's MelSpectrogram and AmplitudeToDB, in float64 and rounded to a fixed grid.

CPUs and BLAS kernels disagree in the last bits of a float64. The grid is so much coarser that
they round to the same bytes, which a feature hash needs.
"""

import math
import threading
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from earmark.errors import InputError
from earmark.settings import Features

FLOOR_DB = -100.0
STEPS_PER_DB = 16  # float16 holds every multiple of 1/16 up to 128 exactly

_BLOCK = 2**18  # points transformed at a time, so that long clips stay in cache
_BAND = 8
_LOWEST = round(FLOOR_DB * STEPS_PER_DB)
# NumPy is slow to make a float16, so each is looked up. No sample that is read reaches 1,000 dB.
_GRID = (np.arange(_LOWEST, 1000 * STEPS_PER_DB) / STEPS_PER_DB).astype(np.float16)

Floats = NDArray[np.float64]


def mel_filters(features: Features) -> NDArray[np.float64]:
    """Triangles of height 1, evenly spaced on the HTK mel scale: [mels, FFT bins]."""
    low, high = np.log1p(np.array([features.fmin, features.fmax]) / 700)
    corners = 700 * np.expm1(np.linspace(low, high, features.mels + 2))[:, None]
    hertz = np.linspace(0, features.sample_rate // 2, features.n_fft // 2 + 1)
    widths = np.diff(corners, axis=0)
    rising, falling = (hertz - corners[:-2]) / widths[:-1], (corners[2:] - hertz) / widths[1:]
    filters: NDArray[np.float64] = np.maximum(0, np.minimum(rising, falling))
    if empty := np.count_nonzero(filters.max(axis=1) < 1e-9):
        raise InputError(
            f"features: {empty} of the {features.mels} mel bins would be empty with an FFT of "
            f"{features.n_fft} points. Raise features.n_fft or lower features.mels."
        )
    return filters


class LogMel:
    """Waveform to [mels, frames] in dB. Frame n is centred on sample n × `hop`.

    `compiled` gives the same bytes in about half the time, after half a second to load Numba.
    Threads may share one.
    """

    def __init__(self, features: Features, compiled: bool = False) -> None:
        self.mels, self.n_fft = features.mels, features.n_fft
        self.hop = round(features.hop_ms * features.sample_rate / 1000)
        self._width = round(features.window_ms * features.sample_rate / 1000)
        window = np.hanning(self._width + 1)[:-1] if self._width > 1 else np.ones(1)
        self._power: Callable[[Floats], Floats]
        if compiled and self.n_fft.bit_count() == 1:
            from earmark.features.fft import MelPower

            self._power = MelPower(window, mel_filters(features), self.n_fft)
        else:
            self._power = _PlainPower(window, mel_filters(features), self.n_fft)

    def __call__(self, wave: Floats) -> NDArray[np.float16]:
        padded = np.pad(wave.astype(np.float64, copy=False), self.n_fft // 2, mode="reflect")
        total, step = (len(padded) - self.n_fft) // self.hop + 1, padded.itemsize
        # Moving the window to the front of its frame changes phases only, not power.
        start, shape = (self.n_fft - self._width) // 2, (total, self._width)
        frames = np.ndarray(shape, padded.dtype, padded, start * step, (self.hop * step, step))
        result, count = np.empty((self.mels, total), np.float16), max(1, _BLOCK // self.n_fft)
        for first in range(0, total, count):
            result[:, first : first + count] = _decibels(self._power(frames[first : first + count]))
        return result


class _PlainPower(threading.local):
    """Frames to mel powers in NumPy. Each thread keeps its buffers, as new ones are slow to map."""

    def __init__(self, window: Floats, filters: Floats, size: int) -> None:
        self._arguments = window, filters, size
        self._window, self._mels = window, len(filters)
        # Each filter covers a few FFT bins, so most of the full product would be zeros.
        self._bands = []
        for first in range(0, len(filters), _BAND):
            rows = slice(first, first + _BAND)
            used = np.flatnonzero(filters[rows].any(axis=0))
            # Each weight twice: for the squared real and imaginary parts, which lie side by side.
            weights = filters[rows, used[0] : used[-1] + 1].repeat(2, axis=1)
            self._bands.append((rows, slice(2 * used[0], 2 * used[-1] + 2), weights))
        self._frames = np.zeros((max(1, _BLOCK // size), size))
        self._spectra = np.empty((len(self._frames), size // 2 + 1), np.complex128)

    def __reduce__(self) -> tuple[Any, ...]:
        """A thread's own data cannot be pickled, and a DataLoader's workers may need a copy."""
        return _PlainPower, self._arguments

    def __call__(self, frames: Floats) -> Floats:
        count, width = frames.shape
        np.multiply(frames, self._window, out=self._frames[:count, :width])
        parts = np.fft.rfft(self._frames[:count], out=self._spectra[:count]).view(np.float64)
        np.square(parts, out=parts)
        power = np.empty((self._mels, count))
        for rows, bins, weights in self._bands:
            np.matmul(weights, parts[:, bins].T, out=power[rows])
        return power


def _decibels(power: Floats) -> NDArray[np.float16]:
    levels = np.maximum(power, 10 ** (FLOOR_DB / 10))
    np.log(levels, out=levels)
    levels *= 10 * STEPS_PER_DB / math.log(10)
    steps = np.rint(levels, out=levels).astype(np.intp)
    steps -= _LOWEST
    return _GRID.take(steps, mode="clip")
