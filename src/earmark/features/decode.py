"""A file's bytes to numbers, or a one-line reason why not. Limits are checked before decoding."""

import io
import math
import re
from pathlib import Path
from tokenize import TokenError
from typing import Any, Literal

import numpy as np
import soundfile
from numpy.typing import NDArray

from earmark.errors import InputError

MAX_BYTES = 256 * 2**20
MAX_SECONDS = 600
MAX_SAMPLES = 2**26  # over all channels; ten minutes of 48 kHz stereo fit
MAX_RATE = 768_000
MAX_CELLS = 2**22
MAX_MAGNITUDE = 1e15  # so that squares and their sums stay finite, even in float32

Wave = NDArray[np.float64]

_RECOPY = "Copy or export it again, or take it out of the dataset."
_CONVERT = "Convert it to 16-bit WAV or FLAC, or take it out of the dataset."
# What recorders that write to a pipe, and so cannot go back, leave as the size of the samples.
_UNKNOWN_SIZES = (0x7FFFF000, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF)
_MP3_SLACK = 2048  # bytes: a last frame and an ID3v1 tag
_UNKNOWN_FRAMES = 2**63 - 1
_BYTE_ORDERS: dict[bytes, Literal["little", "big"]] = {
    b"RIFF": "little",
    b"RF64": "little",
    b"RIFX": "big",
    b"FORM": "big",
}


class _Bytes(io.BytesIO):
    def seek(self, offset: int, whence: int = 0) -> int:
        """A damaged header can point anywhere, and raising inside libsndfile prints a traceback."""
        try:
            return super().seek(offset, whence)
        except (ValueError, OverflowError):
            return -1


class _Sound(soundfile.SoundFile):  # type: ignore[misc]
    def seekable(self) -> bool:
        """soundfile would seek after each read, which fails in a FLAC of unstated length."""
        return False


def duration(path: Path) -> float:
    """A clip's length in seconds. Only a file whose header does not give it is decoded."""
    try:
        with path.open("rb") as file, _open(path, str(path)) as sound:
            if 0 < sound.frames < _UNKNOWN_FRAMES:
                return float(sound.frames / sound.samplerate)
            wave, rate = audio(file.read(MAX_BYTES + 1), str(path))
    except OSError as error:
        raise InputError(
            f"{path}: {error.strerror}. Check the path and its permissions."
        ) from error
    return len(wave) / rate


def audio(data: bytes, name: str) -> tuple[Wave, int]:
    """The mean of a clip's channels, with full scale at 1, and its sample rate."""
    _check_size(data, name)
    damaged = f"{name}: the audio is truncated or damaged. {_RECOPY}"
    if _cut_ogg(data):
        raise InputError(damaged)
    stream = _Bytes(_whole_chunks(data, name))
    with _open(stream, name) as sound:
        # Converting 16-bit samples in NumPy is exact, and much quicker than in libsndfile.
        integers = sound.subtype == "PCM_16"
        try:
            samples = _read(sound, "int16" if integers else "float64", name)
        except soundfile.LibsndfileError as error:
            raise InputError(damaged) from error
        if sound.format == "MP3" and not _mp3_states_length(data):
            # libsndfile guesses the length from the first frame, and stops there even if wrong.
            if len(samples) == sound.frames and len(data) - stream.tell() > _MP3_SLACK:
                raise InputError(f"{name}: a variable-rate MP3 with no length header. {_CONVERT}")
        elif _cut_short(sound, len(samples)):
            raise InputError(damaged)
        if not len(samples):
            raise InputError(f"{name}: the file holds no samples. {_RECOPY}")
        if not integers:
            _check_values(samples, name)
        mono = samples[:, 0].astype(np.float64)
        for channel in samples.T[1:]:
            mono += channel
        mono *= 1 / (sound.channels * (32768 if integers else 1))
        return mono, sound.samplerate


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
        raise InputError(f"{name}: the array is truncated. {_RECOPY}")
    values = np.load(io.BytesIO(data), allow_pickle=False)
    _check_values(values, name)
    return np.ascontiguousarray(values, dtype=np.float32)


def _open(source: Path | _Bytes, name: str) -> _Sound:
    try:
        return _Sound(source)
    except soundfile.LibsndfileError as error:
        cause = error.error_string.rstrip(".")
        raise InputError(
            f"{name}: not audio that libsndfile reads ({cause}). {_CONVERT}"
        ) from error


def _check_size(data: bytes, name: str) -> None:
    if not data:
        raise InputError(f"{name}: the file is empty. {_RECOPY}")
    if len(data) > MAX_BYTES:
        raise InputError(f"{name}: over the limit of {MAX_BYTES >> 20} MiB. Cut it into clips.")


def _read(sound: _Sound, dtype: str, name: str) -> NDArray[Any]:
    """Every frame, [frames, channels], unless there are too many."""
    rate = sound.samplerate
    if rate > MAX_RATE:
        raise InputError(f"{name}: {rate:,} Hz is over the limit of {MAX_RATE:,} Hz. Resample it.")
    most = min(MAX_SECONDS * rate, MAX_SAMPLES // sound.channels)
    if sound.frames <= most or sound.frames == _UNKNOWN_FRAMES:
        samples: NDArray[Any] = sound.read(min(sound.frames, most + 1), dtype, always_2d=True)
        if len(samples) <= most:
            return samples
    raise InputError(
        f"{name}: longer than the limit of {most / rate:,.0f} s for {sound.channels}-channel audio "
        f"at {rate:,} Hz. Cut it into clips."
    )


def _check_values(values: NDArray[Any], name: str) -> None:
    # A NaN makes both comparisons false.
    if not (float(values.min()) >= -MAX_MAGNITUDE and float(values.max()) <= MAX_MAGNITUDE):
        raise InputError(
            f"{name}: some values are not finite (NaN, infinite or beyond ±{MAX_MAGNITUDE:g}). "
            "Replace them, or take the file out of the dataset."
        )


def _cut_short(sound: _Sound, decoded: int) -> bool:
    """Whether the header promised more than the `decoded` frames."""
    if sound.format in ("AU", "CAF", "W64"):
        # libsndfile lowers the count to fit the file, and says so only in its log.
        sizes = re.findall(r"(?:Size|data|riff) *: (\d+) \(should be (\d+)", sound.extra_info)
        return any(int(promised) > int(held) for promised, held in sizes)
    return bool(decoded < sound.frames < _UNKNOWN_FRAMES)


def _mp3_states_length(data: bytes) -> bool:
    """Whether the first frame, after any ID3 tag, is a Xing header."""
    tag = 0
    if data.startswith(b"ID3"):
        tag = 10 + sum(byte << 7 * place for place, byte in enumerate(data[9:5:-1]))
    return bool(re.search(b"Xing|Info", data[tag : tag + 48]))


def _cut_ogg(data: bytes) -> bool:
    """Whether an Ogg file stops inside a page.

    A missing end-of-stream flag proves nothing: recorders of live streams leave it out.
    """
    at = 0
    while data.startswith(b"OggS", at):
        segments = int.from_bytes(data[at + 26 : at + 27])
        at += 27 + segments + sum(data[at + 27 : at + 27 + segments])
    return at > len(data)


def _whole_chunks(data: bytes, name: str) -> bytes:
    """Refuse a cut WAV or AIFF, which libsndfile would shorten without a word.

    A streamed WAV that gives its size as 0, which libsndfile would read as empty, is mended.
    """
    if not (order := _BYTE_ORDERS.get(data[:4])):
        return data
    at, long_size = 12, 0
    while at + 8 <= len(data):
        kind, size = data[at : at + 4], int.from_bytes(data[at + 4 : at + 8], order)
        at += 8
        if kind == b"ds64":
            long_size = int.from_bytes(data[at + 8 : at + 16], order)
        elif kind in (b"data", b"SSND"):
            size, held = long_size or size, len(data) - at
            if size == 0 and int.from_bytes(data[4:8], order) + 8 != len(data):
                return data[: at - 4] + held.to_bytes(4, order) + data[at:]
            if size > held and size not in _UNKNOWN_SIZES:
                raise InputError(
                    f"{name}: truncated, with {held:,} of the {size:,} bytes of audio that its "
                    f"header promises. {_RECOPY}"
                )
            break
        at += size + size % 2
    return data


def wav(wave: Wave, rate: int) -> bytes:
    """A 16-bit WAV file, for a person to listen to."""
    buffer = io.BytesIO()
    soundfile.write(buffer, np.clip(wave, -1, 1), rate, "PCM_16", format="WAV")
    return buffer.getvalue()
