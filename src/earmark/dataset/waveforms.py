"""Reading an approved sample's audio again."""

import os
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property
from multiprocessing.reduction import DupFd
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
    After `prepare`, worker processes may read those samples, whether forked or spawned.
    """

    def __init__(
        self, folder: Path, extractor: Extractor, listed: Mapping[str, Mapping[str, Any]]
    ) -> None:
        self._folder, self._extractor, self._listed = folder, extractor, listed
        self._recordings: dict[tuple[str, str], Recording] = {}  # by file and hash
        self._places: dict[tuple[str, Span], tuple[int, int]] = {}  # in the temporary file
        self._decoded: IO[bytes] | None = None

    def read(self, sample: Sample) -> Wave:
        """The waveform behind the sample's features, from bytes that have the approved hash."""
        if self._extractor.arrays:
            raise InputError("A tone needs audio, and this dataset holds arrays. Use `backdoor/`.")
        file, span = self._listed[sample.id]["file"], Span.in_id(sample.id)
        if span is None:
            data = build.read_clip(self._folder / file, sample.id, sample.audio_sha256)
            return self._extractor.waveform(data, sample.id)
        if (key := (sample.audio_sha256, span)) not in self._places:
            recording = self._recording(file, sample.audio_sha256)
            if key not in self._places:
                ((_, wave, rate),) = recording.cut([span], self._extractor.seconds)
                return self._extractor.fit(wave, rate)
        assert self._decoded
        # Processes share the file's position, so none uses it.
        return np.frombuffer(bytearray(os.pread(self._decoded.fileno(), *self._places[key])))

    def prepare(self, samples: Iterable[Sample]) -> None:
        """Hash and decode the samples' recordings now, and not in each worker of each epoch."""
        for sample in samples:
            if Span.in_id(sample.id):
                self._recording(self._listed[sample.id]["file"], sample.audio_sha256)

    def __getstate__(self) -> dict[str, Any]:
        """A spawned worker shares the temporary file. A running hash cannot be sent to it."""
        shared = self._decoded and DupFd(self._decoded.fileno())
        return vars(self) | {"_recordings": {}, "_decoded": shared}

    def __setstate__(self, state: dict[str, Any]) -> None:
        shared = state["_decoded"]
        vars(self).update(state, _decoded=shared and os.fdopen(shared.detach(), "r+b"))

    def _recording(self, file: str, digest: str) -> Recording:
        if (file, digest) not in self._recordings:
            recording = Recording(self._folder / file, file)
            if recording.sha256() != digest:
                raise content.changed(file)
            if not recording.seeks():
                decoded = self._decoded = self._decoded or tempfile.TemporaryFile()  # noqa: SIM115
                for span, wave, rate in recording.cut(self._spans[file], self._extractor.seconds):
                    data = self._extractor.fit(wave, rate).tobytes()
                    self._places[digest, span] = len(data), decoded.seek(0, os.SEEK_END)
                    decoded.write(data)
                decoded.flush()
            self._recordings[file, digest] = recording
        return self._recordings[file, digest]

    @cached_property
    def _spans(self) -> dict[str, list[Span]]:
        spans = defaultdict(list)
        for name, row in self._listed.items():
            if span := Span.in_id(name):
                spans[row["file"]].append(span)
        return spans
