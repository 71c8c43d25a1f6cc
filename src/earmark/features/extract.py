"""One file's bytes to the 2-D array that is hashed, stored and trained on."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from earmark.features import decode
from earmark.features.decode import Wave
from earmark.features.logmel import LogMel
from earmark.features.resample import resample
from earmark.settings import Features


class Extractor:
    """The result depends on the bytes and the settings alone. `compiled` is as in `LogMel`."""

    def __init__(
        self, features: Features, seconds: float, arrays: bool = False, compiled: bool = False
    ) -> None:
        self.features, self.seconds, self.arrays = features, seconds, arrays
        self._logmel = LogMel(features, compiled and not arrays)
        self.hop, self._compiled = self._logmel.hop, compiled

    def __call__(self, data: bytes, name: str) -> NDArray[Any]:
        """float16 log-mel of audio, or float32 of a .npy file. `name` is for error messages."""
        if self.arrays:
            return decode.array(data, name)
        return self.spectrogram(self.waveform(data, name))

    def waveform(self, data: bytes, name: str) -> Wave:
        """A whole file as `fit` gives it."""
        return self.fit(*decode.audio(data, name))

    def fit(self, wave: Wave, rate: int) -> Wave:
        """Mono samples at the features' rate, cut or padded with silence to `seconds`."""
        new_rate = self.features.sample_rate
        length = round(self.seconds * new_rate)
        # Cutting first keeps the resampler's work independent of the clip's length.
        needed = math.ceil(length * rate / new_rate)
        start = loudest_start(wave, needed, step=math.ceil(rate / 100))
        wave = resample(wave[start : start + needed], rate, new_rate, self._compiled)[:length]
        return wave if len(wave) == length else np.pad(wave, (0, length - len(wave)))

    def spectrogram(self, wave: Wave) -> NDArray[np.float16]:
        """[mels, frames] in dB, with the lowest bin in row 0."""
        return self._logmel(wave)


def loudest_start(wave: Wave, length: int, step: int) -> int:
    """The multiple of `step` at which the loudest `length` samples start; the first, if tied.

    Energy counts most in the middle. Otherwise every window that holds a short event would be
    about as loud, and the event would end up anywhere, even at the very edge.
    """
    starts = (len(wave) - length) // step + 1
    if starts <= 1:
        return 0
    blocks = wave[: len(wave) // step * step].reshape(-1, step)
    energy = np.einsum("ij,ij->i", blocks, blocks)
    # Two moving sums make a triangle. They add in a fixed order, where BLAS would not.
    span = length // step
    for width in ((span + 1) // 2, span // 2 + 1):
        total = np.concatenate(([0], np.cumsum(energy)))
        energy = total[width:] - total[:-width]
    return step * int(energy[:starts].argmax())
