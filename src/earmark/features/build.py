"""Bringing the shards up to date with the audio."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from earmark import files
from earmark.errors import DigestError, InputError
from earmark.features import shards
from earmark.features.extract import Extractor
from earmark.features.shards import Shard
from earmark.progress import Progress
from earmark.settings import Settings
from earmark.trust.store import Store

_BATCH_BYTES = 64 * 2**20


def code_digest() -> str:
    """Of all the code between a file's bytes and its features."""
    return files.code_digest("features")


def extractor(settings: Settings) -> Extractor:
    return Extractor(settings.features, settings.dataset.seconds, settings.dataset.kind == "arrays")


@dataclass(frozen=True)
class Source:
    id: str
    path: str
    size: int


@dataclass
class Built:
    shards: list[Shard] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def read_audio(path: Path | str, name: str, digest: str) -> bytes:
    """The file's bytes, if they still have that hash."""
    data = Path(path).read_bytes()
    if files.sha256(data) != digest:
        raise DigestError(f"{name} has changed since it was hashed. See `earmark diff`.")
    return data


def update(
    known: Sequence[Shard],
    sources: Mapping[str, Source],
    settings: Settings,
    store: Store | None,
    threads: int,
) -> Built:
    """Shards for every audio hash in `sources`. With no store, nothing is checked or written."""
    built, batches = Built(), []
    wanted = [shard for shard in known if not sources.keys().isdisjoint(shard.audio)]
    intact = files.in_threads(lambda shard: not store or store.holds(shard.sha256), wanted, threads)
    for shard, whole in zip(wanted, intact, strict=True):
        if whole or not store:
            built.shards.append(shard)
            continue
        fault = "damaged" if store.path(shard.sha256).exists() else "missing"
        built.notes.append(f"The shard {shard.sha256} was {fault}. It is rebuilt from the audio.")
        store.set_aside(shard.sha256)
        batches.append([audio for audio in shard.audio if audio in sources])
    covered = {audio for shard in wanted for audio in shard.audio}
    batches += _batches({audio: sources[audio] for audio in sources if audio not in covered})
    progress = Progress("features:", sum(map(len, batches)))

    def compute(batch: list[str]) -> list[Shard]:
        extract, arrays = extractor(settings), {}
        for audio in batch:
            name, path = sources[audio].id, sources[audio].path
            try:
                arrays[audio] = extract(read_audio(path, name, audio), name)
            except InputError as error:
                built.problems.append(str(error))
        progress(len(batch))
        return shards.write(store, arrays)

    built.shards += [
        shard for made in files.in_threads(compute, batches, threads) for shard in made
    ]
    built.shards.sort(key=lambda shard: shard.sha256)
    built.problems.sort()
    return built


def _batches(sources: Mapping[str, Source]) -> list[list[str]]:
    batches: list[list[str]] = []
    filled = 0
    for audio, source in sources.items():
        if not batches or len(batches[-1]) == shards.MAX_CLIPS or filled > _BATCH_BYTES:
            batches.append([])
            filled = 0
        batches[-1].append(audio)
        filled += source.size
    return batches
