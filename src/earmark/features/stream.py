"""A file of any length as one mono waveform, a few seconds at a time."""

from collections.abc import Iterator
from pathlib import Path

from earmark.errors import InputError
from earmark.features import decode, headers
from earmark.features.build import read_clip
from earmark.features.content import Content, OnDisk
from earmark.features.decode import Wave
from earmark.features.resample import resample_stream
from earmark.features.sound import opened

MAX_HOURS = 24

_GRACE = 300  # seconds by which a recorder's day may run over
_SMALL = 2**23  # bytes that are read in one call
_SECONDS, _SAMPLES = 4, 2**19  # the most in a block, the second over all channels


def content_of(path: str, size: int) -> Content:
    """The bytes of a small file or a pipe, or else a view of the file on disk."""
    return read_clip(path, path) if size <= _SMALL else OnDisk(Path(path), path)


def length(content: Content, name: str) -> float:
    """The seconds that a recording says it lasts."""
    with opened(content, name) as sound:
        _check_length(seconds := sound.seconds(), name)
    return seconds


def waves(content: Content, name: str, rate: int) -> Iterator[Wave]:
    """The recording's samples at `rate`, in consecutive blocks."""
    with opened(content, name) as sound:

        def blocks() -> Iterator[Wave]:
            count, done = min(_SECONDS * sound.rate, _SAMPLES // sound.channels), 0
            while len(samples := sound.read(count)):
                done += len(samples)
                _check_length(done / sound.rate, name)  # A header may understate it.
                yield decode.mono(samples, name)
            if not done:
                raise headers.no_samples(name)

        yield from resample_stream(blocks(), sound.rate, rate)


def _check_length(seconds: float, name: str) -> None:
    if seconds > 3600 * MAX_HOURS + _GRACE:
        raise InputError(f"{name}: longer than the limit of {MAX_HOURS} hours. Cut it into days.")
