"""An open audio file that gives its frames in order. libsndfile reads it if it can, else FFmpeg."""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any, Protocol

import soundfile
from numpy.typing import NDArray

from earmark.errors import InputError
from earmark.features import headers
from earmark.features.content import Content, OnDisk, Stream

MAX_RATE = 768_000

_UNKNOWN_FRAMES = 2**63 - 1
_MP3_SLACK = 2048  # bytes: a last frame and an ID3v1 tag
_UNCOMPRESSED = ("PCM_", "FLOAT", "DOUBLE", "ULAW", "ALAW")  # FLAC's subtypes are PCM too


class Sound(Protocol):
    rate: int
    channels: int
    frames: int | None  # where the header gives them exactly

    def read(self, count: int) -> NDArray[Any]:
        """The next frames, [frames, channels], as int16 or as floats. Fewer mean the end."""

    def seconds(self) -> float:
        """The whole length. Ask before reading, and do not read afterwards."""

    def close(self) -> None: ...


class _Sequential(soundfile.SoundFile):  # type: ignore[misc]
    def seekable(self) -> bool:
        """soundfile would seek after each read, which fails in a FLAC of unstated length."""
        return False


class Sndfile:
    """`seeks` is true where a jump gives the very samples that reading up to there would."""

    def __init__(self, content: Content, stream: Stream, name: str) -> None:
        self._content, self._stream, self._name, self._at = content, stream, name, 0
        self._file = file = _Sequential(stream, "r")
        self.rate, self.channels = file.samplerate, file.channels
        self.guesses_length = file.format == "MP3" and not headers.mp3_states_length(content)
        self.frames = file.frames if file.frames < _UNKNOWN_FRAMES else None
        self.seeks = bool(self.frames) and file.subtype.startswith(_UNCOMPRESSED)
        # Converting 16-bit samples in NumPy is exact, and much quicker than in libsndfile.
        self._dtype = "int16" if file.subtype == "PCM_16" else "float64"
        # Some SPHERE writers count the samples of all channels.
        promised = headers.sphere_frames(content)
        if promised > file.frames and promised != file.frames * file.channels:
            raise InputError(
                f"{name}: truncated, as it was cut to {file.frames:,} of the {promised:,} samples "
                f"that its header promises. {headers.RECOPY}"
            )

    def is_cut(self) -> bool:
        """In these formats libsndfile lowers the count to fit the file, and only logs that."""
        if self._file.format not in ("AU", "W64"):
            return False
        sizes = re.findall(r"(?:Size|data|riff) *: (\d+) \(should be (\d+)", self._file.extra_info)
        return any(int(promised) > int(held) for promised, held in sizes)

    def read(self, count: int) -> NDArray[Any]:
        count = count if self.frames is None else min(count, self.frames - self._at)
        try:
            samples: NDArray[Any] = self._file.read(count, self._dtype, always_2d=True)
        except soundfile.LibsndfileError as error:
            raise headers.damaged(self._name) from error
        self._at += len(samples)
        if len(samples) < count and self.frames is not None and not self.guesses_length:
            raise headers.damaged(self._name)
        return samples

    def seek(self, frame: int) -> None:
        self._at = min(frame, self._file.frames)
        try:
            self._file.seek(self._at)
        except soundfile.LibsndfileError as error:
            raise headers.damaged(self._name) from error

    def stopped_early(self) -> bool:
        """With no length header, an MP3's length is guessed from its first frame, and kept to."""
        left = len(self._content) - self._stream.tell()
        return self.guesses_length and self._at == self.frames and left > _MP3_SLACK

    def seconds(self) -> float:
        while self.frames is None and len(self.read(2**16)):
            pass
        return float((self.frames or self._at) / self.rate)

    def close(self) -> None:
        self._file.close()


@contextmanager
def opened(content: Content, name: str, trust_guess: bool = False) -> Iterator[Sound]:
    """Check the container, and choose its decoder.

    FFmpeg also takes an MP3 that does not state its length, unless `trust_guess` is set.
    """
    try:
        with closing(_open(content, name, trust_guess)) as sound:
            yield sound
    finally:
        if isinstance(content, OnDisk):
            content.check()  # A changed file is the real cause of whatever the decoder made of it.


def _open(content: Content, name: str, trust_guess: bool) -> Sound:
    patches = headers.inspect(content, name)
    sound: Sound
    try:
        sound = first = Sndfile(content, Stream(content, patches), name)
    except soundfile.LibsndfileError as error:
        from earmark.features.ffmpeg import CONTAINERS, Ffmpeg

        sound = Ffmpeg(Stream(content, patches), name, CONTAINERS, error.error_string)
    else:
        if first.is_cut():
            raise headers.damaged(name)
        if first.guesses_length and not trust_guess:
            from earmark.features.ffmpeg import Ffmpeg

            first.close()
            sound = Ffmpeg(Stream(content, patches), name, ("mp3",), "No length header")
    if sound.rate > MAX_RATE:
        raise InputError(
            f"{name}: {sound.rate:,} Hz is over the limit of {MAX_RATE:,} Hz. Resample it."
        )
    return sound
