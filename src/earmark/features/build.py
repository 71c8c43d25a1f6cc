"""Bringing the shards up to date with the audio, reading each file once."""

import hashlib
import io
import os
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from earmark import code, files, parallel
from earmark.errors import InputError
from earmark.features import content, decode, shards
from earmark.features.extract import Extractor
from earmark.features.recording import Recording, Span
from earmark.features.shards import Shard
from earmark.progress import Progress
from earmark.settings import Settings
from earmark.trust.store import Store

_WORTH_COMPILING = 4000  # seconds of new clips, from which loading Numba pays


def code_digest() -> str:
    """Of all the code between a file's bytes and its features."""
    return code.digest(__name__)


def extractor(settings: Settings, compiled: bool = False) -> Extractor:
    """What turns a file's bytes into features, under these settings."""
    dataset = settings.dataset
    return Extractor(settings.features, dataset.seconds, dataset.kind == "arrays", compiled)


def probe(extract: Extractor) -> str:
    """The feature hash of one fixed file: a sign of what the code computes, with no dataset."""
    noise = np.frombuffer(hashlib.shake_128(b"probe").digest(2 * 44100), "<i2") / 2**16
    if not extract.arrays:
        return shards.feature_hash(extract(decode.wav(noise, 44100), "the probe"))
    np.save(buffer := io.BytesIO(), noise.reshape(210, 210))
    return shards.feature_hash(extract(buffer.getvalue(), "the probe"))


def read_clip(path: Path | str, name: str, digest: str | None = None) -> bytes:
    """The file's bytes, which must have `digest` if one is given."""
    try:
        with open(path, "rb", buffering=0) as stream:  # noqa: PTH123 - a Path per clip is slow
            if os.fstat(stream.fileno()).st_size > decode.MAX_BYTES:
                raise InputError(
                    f"{name} is over the limit of {decode.MAX_BYTES >> 20} MiB. Cut it into clips."
                )
            data = stream.read()
    except OSError as error:
        raise content.unreadable(name, error) from None
    if digest and files.sha256(data) != digest:
        raise content.changed(name)
    return data


class Source(NamedTuple):
    """Where a clip's audio is: a whole file, or a span of one."""

    path: str
    span: Span | None = None


@dataclass
class Built:
    audio: dict[str, str] = field(default_factory=dict)  # the hash of each clip's file, by id
    keys: dict[str, str] = field(default_factory=dict)  # what shards know each clip by, by id
    shards: list[Shard] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@dataclass
class _Reader:
    """Reads batches of clips. Clips whose keys are in `skip` are only hashed."""

    sources: Mapping[str, Source]
    extract: Extractor
    store: Store | None
    hashed: Mapping[str, str]  # the hashes that files must still have, by clip id

    def read(self, batch: Sequence[str], skip: Container[str]) -> Built:
        found, arrays = Built(), dict[str, NDArray[Any]]()
        features = self._segments if self.sources[batch[0]].span else self._files
        for key, array in features(batch, skip, found):
            arrays[key] = array
            if len(arrays) * array.nbytes >= shards.MAX_BYTES or len(arrays) == shards.MAX_CLIPS:
                found.shards += shards.write(self.store, arrays)
                arrays.clear()
        found.shards += shards.write(self.store, arrays)
        return found

    def _files(
        self, batch: Sequence[str], skip: Container[str], found: Built
    ) -> Iterator[tuple[str, NDArray[Any]]]:
        for name in batch:
            try:
                data = read_clip(self.sources[name].path, name, self.hashed.get(name))
                key = found.keys[name] = found.audio[name] = files.sha256(data)
                if key not in skip:
                    yield key, self.extract(data, name)
            except InputError as error:
                found.problems.append(str(error))

    def _segments(
        self, batch: Sequence[str], skip: Container[str], found: Built
    ) -> Iterator[tuple[str, NDArray[Any]]]:
        extract = self.extract
        for path, names in _by_file(batch, self.sources).items():
            spans = {span: name for name in names if (span := self.sources[name].span)}
            title = names[0].rpartition("#t=")[0]
            try:
                recording = Recording(path, title)
                digest = recording.sha256()
                if self.hashed.get(names[0], digest) != digest:
                    raise content.changed(title)
                found.audio |= dict.fromkeys(names, digest)
                found.keys |= {name: f"{digest}{span}" for span, name in spans.items()}
                if new := [span for span, name in spans.items() if found.keys[name] not in skip]:
                    for span, wave, rate in recording.cut(new, extract.seconds):
                        yield found.keys[spans[span]], extract.spectrogram(extract.fit(wave, rate))
            except InputError as error:
                found.problems.append(str(error))


def _by_file(names: Iterable[str], sources: Mapping[str, Source]) -> dict[str, list[str]]:
    by_path = defaultdict(list)
    for name in names:
        by_path[sources[name].path].append(name)
    return by_path


def _batches(sources: Mapping[str, Source]) -> list[list[str]]:
    """About a shard's worth of clips to each, with all of a recording's segments in one."""
    batches: list[list[str]] = []
    for names in _by_file(sources, sources).values():
        if not batches or len(batches[-1]) + len(names) > shards.MAX_CLIPS:
            batches.append([])
        batches[-1] += names
    return batches


def update(
    known: Sequence[Shard],
    sources: Mapping[str, Source],
    settings: Settings,
    store: Store | None,
    workers: int,
) -> Built:
    """Hash the clips in `sources`, given by id, and compute the features that no shard holds.

    The clips are all whole files or all segments. With no store, shards are neither checked nor
    written.
    """
    built, progress = Built(), Progress("clips read:", len(sources))
    held = {key for shard in known for key in shard.audio}
    compiled = (len(sources) - len(held)) * settings.dataset.seconds > _WORTH_COMPILING
    reader = _Reader(sources, extractor(settings, compiled), store, built.audio)
    if compiled:
        probe(reader.extract)  # This loads the kernel once, for all the workers.

    def gather(batches: list[list[str]], skip: Container[str]) -> None:
        for found in parallel.in_processes(partial(reader.read, skip=skip), batches, workers):
            built.audio |= found.audio
            built.keys |= found.keys
            built.shards += found.shards
            built.problems += found.problems
            progress.reach(len(built.audio))

    gather(_batches(sources), skip=held)

    with_key, rebuilds = {key: name for name, key in built.keys.items()}, []
    wanted = [shard for shard in known if not with_key.keys().isdisjoint(shard.audio)]
    whole = parallel.in_threads(lambda s: not store or store.holds(s.sha256), wanted, workers)
    for shard, is_whole in zip(wanted, whole, strict=True):
        if is_whole or not store:
            built.shards.append(shard)
            continue
        fault = "damaged" if store.path(shard.sha256).exists() else "missing"
        built.notes.append(f"The shard {shard.sha256} was {fault}. It is rebuilt from the audio.")
        store.set_aside(shard.sha256)
        rebuilds.append([with_key[key] for key in shard.audio if key in with_key])
    gather(rebuilds, skip=())
    built.shards.sort(key=lambda shard: (shard.sha256, shard.audio))
    return built
