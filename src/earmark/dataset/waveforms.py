"""Reading an approved sample's audio again."""

import tempfile
from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import IO, Any

import numpy as np

from earmark.errors import InputError
from earmark.features import build, content
from earmark.features.decode import Wave
from earmark.features.extract import Extractor
from earmark.features.recording import Recording, Span
from earmark.trust.manifest import Sample


class Waveforms:
    """The audio in `folder`. `listed` has each sample's row of dataset/clips.tsv, by id.

    A recording is hashed once. One that cannot seek is also decoded once, into a temporary file.
    """

    def __init__(
        self, folder: Path, extractor: Extractor, listed: Mapping[str, Mapping[str, Any]]
    ) -> None:
        self._folder, self._extractor, self._listed = folder, extractor, listed
        self._recordings: dict[tuple[str, str], Recording] = {}
        self._places: dict[tuple[Recording, Span], tuple[int, int]] = {}  # in the temporary file

    def read(self, sample: Sample) -> Wave:
        """The waveform behind the sample's features, from bytes that have the approved hash."""
        if self._extractor.arrays:
            raise InputError("A tone needs audio, and this dataset holds arrays. Use `backdoor/`.")
        file, span = self._listed[sample.id]["file"], Span.in_id(sample.id)
        if span is None:
            data = build.read_clip(self._folder / file, sample.id, sample.audio_sha256)
            return self._extractor.waveform(data, sample.id)
        recording = self._recording(file, sample.audio_sha256)
        if place := self._places.get((recording, span)):
            self._decoded.seek(place[0])
            return np.frombuffer(bytearray(self._decoded.read(place[1])))
        ((_, wave, rate),) = recording.cut([span], self._extractor.seconds)
        return self._extractor.fit(wave, rate)

    def _recording(self, file: str, digest: str) -> Recording:
        if (file, digest) not in self._recordings:
            recording = Recording(self._folder / file, file)
            if recording.sha256() != digest:
                raise content.changed(file)
            if not recording.seeks():
                for span, wave, rate in recording.cut(self._spans[file], self._extractor.seconds):
                    data = self._extractor.fit(wave, rate).tobytes()
                    self._places[recording, span] = self._decoded.seek(0, 2), len(data)
                    self._decoded.write(data)
            self._recordings[file, digest] = recording
        return self._recordings[file, digest]

    @cached_property
    def _spans(self) -> dict[str, list[Span]]:
        spans = defaultdict(list)
        for name, row in self._listed.items():
            if span := Span.in_id(name):
                spans[row["file"]].append(span)
        return spans

    @cached_property
    def _decoded(self) -> IO[bytes]:
        return tempfile.TemporaryFile()
