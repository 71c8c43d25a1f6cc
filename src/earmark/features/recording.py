"""Segments of a long recording, which is hashed once and never held whole."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from earmark.errors import InputError
from earmark.features import decode, headers
from earmark.features.content import OnDisk
from earmark.features.decode import Wave
from earmark.features.sound import Sndfile, Sound, opened
from earmark.tsv import decimal_text

_BLOCK = 2**16  # frames
_SHORTFALL = 0.25  # seconds by which a lossy file may decode to less than it states
_FRAGMENT = re.compile(r"#t=(\d+(?:\.\d+)?),(\d+(?:\.\d+)?)\Z")


class Span(NamedTuple):
    """Seconds from the start of a recording. Equal times mark a point."""

    start: float
    end: float

    def __str__(self) -> str:
        """The end of a segment's id, as in a media fragment's address."""
        return f"#t={decimal_text(self.start)},{decimal_text(self.end)}"

    @classmethod
    def in_id(cls, name: str) -> "Span | None":
        """The times in a clip's id, if it is a segment."""
        found = _FRAGMENT.search(name)
        return cls(float(found[1]), float(found[2])) if found else None

    def heard(self, seconds: float) -> "Span":
        """What is cut out: the span itself, or the `seconds` around a point."""
        start = max(0.0, self.start - seconds / 2)
        return self if self.end > self.start else Span(start, start + seconds)


class Header(NamedTuple):
    seconds: float
    rate: int
    channels: int


class Recording:
    """An audio file of any length. After `sha256`, only the hashed bytes are ever decoded."""

    def __init__(self, path: Path | str, name: str) -> None:
        self._name, self._content = name, OnDisk(path, name)

    def sha256(self) -> str:
        """The hash of the whole file."""
        return self._content.sha256()

    def header(self) -> Header:
        """The length and the format. Only a file that does not state its length is read through."""
        with opened(self._content, self._name) as sound:
            return Header(sound.seconds(), sound.rate, sound.channels)

    def seeks(self) -> bool:
        """Whether one segment can be cut out without decoding all that comes before it."""
        with opened(self._content, self._name) as sound:
            return isinstance(sound, Sndfile) and sound.seeks

    def cut(self, spans: Iterable[Span], seconds: float) -> Iterator[tuple[Span, Wave, int]]:
        """Each span with its mono samples and their rate, in one pass and in order of time.

        A span's samples do not depend on the other spans. `seconds` is the length of a point.
        """
        with opened(self._content, self._name) as sound:
            window = _Window(sound)
            for span in sorted(spans, key=lambda span: span.heard(seconds)):
                name, heard = f"{self._name}{span}", span.heard(seconds)
                first = round(heard.start * sound.rate)
                count = max(round(heard.end * sound.rate) - first, 1)
                decode.require_length(count, sound.rate, sound.channels, name)
                samples = window.frames(first, first + count)
                self._content.check()
                if not len(samples) or (first + len(samples)) / sound.rate < span.end - _SHORTFALL:
                    raise InputError(f"{name}: the recording ends before that. {headers.RECOPY}")
                yield span, decode.mono(samples, name), sound.rate


class _Window:
    """Frames by position, for requests that never start earlier than the one before."""

    def __init__(self, sound: Sound) -> None:
        self._sound = sound
        self._blocks: deque[tuple[int, NDArray[Any]]] = deque()  # each with its first frame
        self._end = 0

    def frames(self, first: int, end: int) -> NDArray[Any]:
        sound, blocks = self._sound, self._blocks
        if first > self._end and isinstance(sound, Sndfile) and sound.seeks:
            sound.seek(first)
            self._end = first
        while True:
            while blocks and blocks[0][0] + len(blocks[0][1]) <= first:
                blocks.popleft()
            if self._end >= end or not len(block := sound.read(_BLOCK)):
                break
            blocks.append((self._end, block))
            self._end += len(block)
        parts = [block[max(first - at, 0) : end - at] for at, block in blocks if at < end]
        return np.concatenate(parts) if parts else np.zeros((0, sound.channels))
