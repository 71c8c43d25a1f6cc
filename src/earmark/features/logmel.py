"""torchaudio's MelSpectrogram and AmplitudeToDB, in float64 and rounded to a fixed grid.

CPUs and BLAS kernels disagree in the last bits of a float64. The grid is so much coarser that
they round to the same bytes, which a feature hash needs.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from earmark.errors import InputError
from earmark.settings import Features

FLOOR_DB = -100.0
STEPS_PER_DB = 16  # float16 holds every multiple of 1/16 up to 128 exactly

_BLOCK = 2**18  # points transformed at a time, so that long clips stay in cache
_BAND = 8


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
    """Waveform to [mels, frames] in dB. It reuses its buffers, so give each thread its own."""

    def __init__(self, features: Features) -> None:
        self.mels, self.n_fft = features.mels, features.n_fft
        self.hop = round(features.hop_ms * features.sample_rate / 1000)
        width = round(features.window_ms * features.sample_rate / 1000)
        self.window = np.hanning(width + 1)[:-1] if width > 1 else np.ones(1)
        # Each filter covers a few FFT bins, so most of the full product would be zeros.
        filters = mel_filters(features)
        self.bands = []
        for first in range(0, self.mels, _BAND):
            rows = slice(first, first + _BAND)
            used = np.flatnonzero(filters[rows].any(axis=0))
            # Each weight twice: for the squared real and imaginary parts, which lie side by side.
            weights = filters[rows, used[0] : used[-1] + 1].repeat(2, axis=1)
            self.bands.append((rows, slice(2 * used[0], 2 * used[-1] + 2), weights))
        self._frames = np.zeros((_BLOCK // self.n_fft, self.n_fft))
        self._spectra = np.empty((len(self._frames), self.n_fft // 2 + 1), np.complex128)

    def __call__(self, wave: NDArray[np.float64]) -> NDArray[np.float16]:
        width = len(self.window)
        padded = np.pad(wave, self.n_fft // 2, mode="reflect")
        start = (self.n_fft - width) // 2
        # Moving the window to the front of its frame changes phases only, not power.
        frames = sliding_window_view(padded, self.n_fft)[:: self.hop, start : start + width]
        power = np.empty((self.mels, len(frames)))
        for first in range(0, len(frames), len(self._frames)):
            block = frames[first : first + len(self._frames)]
            count = len(block)
            np.multiply(block, self.window, out=self._frames[:count, :width])
            parts = np.fft.rfft(self._frames[:count], out=self._spectra[:count]).view(np.float64)
            np.square(parts, out=parts)
            for rows, bins, weights in self.bands:
                np.matmul(weights, parts[:, bins].T, out=power[rows, first : first + count])
        np.log10(np.maximum(power, 10 ** (FLOOR_DB / 10), out=power), out=power)
        power *= 10 * STEPS_PER_DB
        # By way of integers, which have no -0.0.
        steps = np.rint(power, out=power).astype(np.int16)
        return (steps * np.float32(1 / STEPS_PER_DB)).astype(np.float16)
