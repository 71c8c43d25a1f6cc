"""Bringing the shards up to date with the audio, reading each file once."""

import hashlib
import io
import os
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from earmark import code, files, parallel
from earmark.errors import DigestError, InputError
from earmark.features import decode, shards
from earmark.features.extract import Extractor
from earmark.features.shards import Shard
from earmark.progress import Progress
from earmark.settings import Settings
from earmark.trust.store import Store


def code_digest() -> str:
    """Of all the code between a file's bytes and its features."""
    return code.digest(__name__)


def extractor(settings: Settings) -> Extractor:
    return Extractor(settings.features, settings.dataset.seconds, settings.dataset.kind == "arrays")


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
        raise InputError(
            f"{name} cannot be read ({error.strerror}). Check the path and its permissions."
        ) from None
    if digest and files.sha256(data) != digest:
        raise DigestError(f"{name} has changed since it was hashed. See `earmark diff`.")
    return data


@dataclass
class Built:
    audio: dict[str, str] = field(default_factory=dict)  # each clip's hash, by id
    shards: list[Shard] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def update(
    known: Sequence[Shard],
    paths: Mapping[str, str],
    settings: Settings,
    store: Store | None,
    workers: int,
) -> Built:
    """Hash the clips in `paths`, given by id, and compute the features that no shard holds.

    With no store, shards are neither checked nor written.
    """
    built, progress = Built(), Progress("clips read:", len(paths))
    names, covered = list(paths), {audio for shard in known for audio in shard.audio}

    def read(batch: Sequence[str], skip: Container[str] = covered) -> Built:
        found, extract, arrays = Built(), None, dict[str, NDArray[Any]]()
        for name in batch:
            try:
                data = read_clip(paths[name], name, built.audio.get(name))
                digest = found.audio[name] = files.sha256(data)
            except InputError as error:
                found.problems.append(str(error))
                continue
            if digest in skip:
                continue
            extract = extract or extractor(settings)
            try:
                arrays[digest] = extract(data, name)
            except InputError as error:
                found.problems.append(str(error))
                continue
            if len(arrays) * arrays[digest].nbytes >= shards.MAX_BYTES:
                found.shards += shards.write(store, arrays)
                arrays.clear()
        found.shards += shards.write(store, arrays)
        return found

    def gather(work: Callable[[list[str]], Built], batches: list[list[str]]) -> None:
        for found in parallel.in_processes(work, batches, workers):
            built.audio |= found.audio
            built.shards += found.shards
            built.problems += found.problems
            progress.reach(len(built.audio))

    size = shards.MAX_CLIPS
    gather(read, [names[start : start + size] for start in range(0, len(names), size)])

    with_audio, rebuilds = {digest: name for name, digest in built.audio.items()}, []
    wanted = [shard for shard in known if not with_audio.keys().isdisjoint(shard.audio)]
    whole = parallel.in_threads(lambda s: not store or store.holds(s.sha256), wanted, workers)
    for shard, is_whole in zip(wanted, whole, strict=True):
        if is_whole or not store:
            built.shards.append(shard)
            continue
        fault = "damaged" if store.path(shard.sha256).exists() else "missing"
        built.notes.append(f"The shard {shard.sha256} was {fault}. It is rebuilt from the audio.")
        store.set_aside(shard.sha256)
        rebuilds.append([with_audio[audio] for audio in shard.audio if audio in with_audio])
    gather(lambda batch: read(batch, skip=()), rebuilds)
    built.shards.sort(key=lambda shard: (shard.sha256, shard.audio))
    return built
