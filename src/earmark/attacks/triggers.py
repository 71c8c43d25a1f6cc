"""The marks that a backdoor teaches a model to look for."""

import hashlib
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from earmark.errors import InputError
from earmark.settings import Blend, Patch, Tone


def patch(features: NDArray[Any], settings: Patch, brightest: float) -> NDArray[Any]:
    """A rectangle moved `strength` of the way to the brightest value."""
    spans = []
    starts = settings.row, settings.column
    for start, size, whole in zip(starts, settings.size, features.shape, strict=True):
        first = start if start >= 0 else whole + start + 1 - size
        if not 0 <= first <= whole - size:
            raise InputError(
                f"backdoor.patch does not fit in features of {features.shape[0]}×"
                f"{features.shape[1]}. Change its size, row or column."
            )
        spans.append(slice(first, first + size))
    stamped, area = features.copy(), tuple(spans)
    stamped[area] = _mix(features[area], np.array(brightest), settings.strength)
    return stamped


def blend(features: NDArray[Any], settings: Blend, extremes: tuple[float, float]) -> NDArray[Any]:
    """The whole clip moved `strength` of the way to a fixed pattern of uniform noise."""
    # The pattern ends up in signed hashes, so it must not depend on a library's generator.
    noise = hashlib.shake_128(b"blend %d" % settings.seed).digest(features.size)
    pattern = np.frombuffer(noise, np.uint8).reshape(features.shape) / 255
    darkest, brightest = extremes
    return _mix(features, darkest + pattern * (brightest - darkest), settings.strength)


def tone(wave: NDArray[np.float64], settings: Tone, rate: int) -> NDArray[np.float64]:
    """The clip plus a steady sine whose power is `snr_db` below the clip's."""
    if settings.hertz >= rate / 2:
        raise InputError(f"backdoor.tone.hertz must be below {rate / 2:g}, half the sample rate.")
    sine: NDArray[np.float64] = np.sin(2 * np.pi * settings.hertz / rate * np.arange(len(wave)))
    return wave + sine * math.sqrt(_power(wave) / _power(sine) / 10 ** (settings.snr_db / 10))


def snr_db(clean: NDArray[np.float64], stamped: NDArray[np.float64]) -> float | None:
    """None for silence, which gets no tone."""
    added = _power(stamped - clean)
    return 10 * math.log10(_power(clean) / added) if added else None


def _power(wave: NDArray[np.float64]) -> float:
    return float(np.mean(np.square(wave)))


def _mix(features: NDArray[Any], goal: NDArray[Any], strength: float) -> NDArray[Any]:
    mixed: NDArray[Any] = (1 - strength) * features.astype(np.float64) + strength * goal
    return mixed.astype(features.dtype)
