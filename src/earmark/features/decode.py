"""A file's bytes to numbers, or a one-line reason why not. Limits are checked before decoding."""

import io
import math
from tokenize import TokenError
from typing import Any

import numpy as np
import soundfile
from numpy.typing import NDArray

from earmark.errors import InputError
from earmark.features.content import Content
from earmark.features.headers import RECOPY, no_samples, require_content
from earmark.features.sound import Sndfile, Sound, opened

MAX_BYTES = 256 * 2**20
MAX_SECONDS = 600
MAX_SAMPLES = 2**26  # over all channels; ten minutes of 48 kHz stereo fit
MAX_CELLS = 2**22
MAX_MAGNITUDE = 1e15  # so that squares and their sums stay finite, even in float32

# Channels cancel if their sum has under this share of their power. Unrelated channels keep it all.
_CANCELLED = 0.05

Wave = NDArray[np.float64]


def audio(data: bytes, name: str) -> tuple[Wave, int]:
    """A whole clip as `mono` gives it, and its sample rate."""
    _check_size(data, name)
    samples, rate = _read(data, name, math.inf)
    assert samples is not None
    return mono(samples, name), rate


def brief(content: Content, name: str, seconds: float) -> tuple[Wave, int] | None:
    """As `audio`, or None for a file that lasts over `seconds`."""
    samples, rate = _read(content, name, seconds)
    return None if samples is None else (mono(samples, name), rate)


def _read(content: Content, name: str, seconds: float) -> tuple[NDArray[Any] | None, int]:
    with opened(content, name, trust_guess=True) as sound:
        samples = _read_all(sound, name, seconds)
        early = isinstance(sound, Sndfile) and sound.stopped_early()
        guessed = isinstance(sound, Sndfile) and sound.guesses_length
    if early or (guessed and samples is None):
        with opened(content, name) as sound:
            samples = _read_all(sound, name, seconds)
    return samples, sound.rate


def mono(samples: NDArray[Any], name: str) -> Wave:
    """The mean of [frames, channels], with full scale at 1. If they cancel, the loudest channel."""
    integers = samples.dtype == np.int16
    if not integers:
        _check_values(samples, name)
    count = samples.shape[1]
    # float32 is quicker. It adds 256 channels of 16 bits exactly, and a clip's energy closely.
    narrow = integers and 1 < count <= 256 and samples.size <= 2**20
    channels: NDArray[Any] = samples.astype(np.float32 if narrow else np.float64, "C").T
    total = channels[0] if count == 1 else channels[0] + channels[1]
    for channel in channels[2:]:
        total += channel
    # The energy of all samples is quick to find, and no less than the channels' power.
    if count > 1 and _power(total) < 2 * _CANCELLED * np.vdot(channels.T, channels.T):
        powers = [_power(channel.astype(np.float64)) for channel in channels]
        if _power(total.astype(np.float64)) < _CANCELLED * sum(powers):
            # The first that is about the loudest, so that rounding never decides between twins.
            loudest = next(at for at, each in enumerate(powers) if each > 0.9 * max(powers))
            total, count = channels[loudest], 1
    wave: Wave = np.multiply(total, 1 / (count * (32768 if integers else 1)), dtype=np.float64)
    return wave


def _power(wave: NDArray[Any]) -> float:
    """The energy without any constant offset, which is no sound."""
    energy = float(wave @ wave)
    varying = energy - float(wave.sum()) ** 2 / len(wave)
    return varying if varying > 1e-12 * energy else 0.0


def require_length(frames: int, rate: int, channels: int, name: str) -> None:
    """Refuse a clip of `frames` frames if that is more than is ever held in memory."""
    if frames > (most := _most_frames(rate, channels)):
        raise InputError(
            f"{name}: longer than the limit of {most / rate:,.0f} s for "
            f"{channels}-channel audio at {rate:,} Hz. "
            "Cut it into clips, or list shorter segments with their start and end."
        )


def _most_frames(rate: int, channels: int) -> int:
    return min(MAX_SECONDS * rate, MAX_SAMPLES // channels)


def _read_all(sound: Sound, name: str, seconds: float) -> NDArray[Any] | None:
    wanted = seconds * sound.rate
    if (sound.frames or 0) > wanted:
        return None
    require_length(sound.frames or 0, sound.rate, sound.channels, name)
    samples = sound.read(int(min(wanted, _most_frames(sound.rate, sound.channels))) + 1)
    if len(samples) > wanted:
        return None
    require_length(len(samples), sound.rate, sound.channels, name)
    if not len(samples):
        raise no_samples(name)
    return samples


def array(data: bytes, name: str) -> NDArray[np.float32]:
    """The 2-D array of real numbers in a .npy file."""
    _check_size(data, name)
    resave = "Save one 2-D array of real numbers with numpy.save."
    stream, npy = io.BytesIO(data), np.lib.format
    try:
        first = npy.read_magic(stream) == (1, 0)
        shape, _, dtype = (npy.read_array_header_1_0 if first else npy.read_array_header_2_0)(
            stream
        )
    except (ValueError, SyntaxError, TypeError, TokenError) as error:
        raise InputError(f"{name}: not a .npy file, or its header is damaged. {resave}") from error
    if len(shape) != 2 or min(shape) < 1 or dtype.kind not in "biuf":
        raise InputError(f"{name}: the array has shape {shape} and type {dtype}. {resave}")
    if math.prod(shape) > MAX_CELLS:
        raise InputError(
            f"{name}: {shape[0]}×{shape[1]} is over the limit of {MAX_CELLS:,} values. "
            "Crop the array or scale it down."
        )
    if len(data) - stream.tell() < math.prod(shape) * dtype.itemsize:
        raise InputError(f"{name}: the array is truncated. {RECOPY}")
    values = np.load(io.BytesIO(data), allow_pickle=False)
    _check_values(values, name)
    return np.ascontiguousarray(values, dtype=np.float32)


def _check_size(data: bytes, name: str) -> None:
    require_content(data, name)
    if len(data) > MAX_BYTES:
        raise InputError(f"{name}: over the limit of {MAX_BYTES >> 20} MiB. Cut it into clips.")


def _check_values(values: NDArray[Any], name: str) -> None:
    # A NaN makes both comparisons false.
    if not (float(values.min()) >= -MAX_MAGNITUDE and float(values.max()) <= MAX_MAGNITUDE):
        raise InputError(
            f"{name}: some values are not finite (NaN, infinite or beyond ±{MAX_MAGNITUDE:g}). "
            "Replace them, or take the file out of the dataset."
        )


def wav(wave: Wave, rate: int) -> bytes:
    """A 16-bit WAV file, for a person to listen to."""
    buffer = io.BytesIO()
    soundfile.write(buffer, np.clip(wave, -1, 1), rate, "PCM_16", format="WAV")
    return buffer.getvalue()
