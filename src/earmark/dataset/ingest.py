"""From a dataset's files to the samples that a root commits to. Every byte is hashed afresh."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from earmark.corpus import split
from earmark.corpus.clips import Clip, Listing
from earmark.errors import bullets, nearest
from earmark.features import build, shards
from earmark.features.shards import Shard
from earmark.settings import Settings
from earmark.trust.manifest import Sample
from earmark.trust.memo import Memo

_FEATURE_SETTINGS = "features", "dataset.seconds"
SPLIT_SETTINGS = "split", "dataset.columns.group", "dataset.columns.split", "dataset.pattern"


@dataclass(frozen=True)
class Ingested:
    samples: list[Sample]
    listing: Listing
    family: dict[str, str]
    shards: list[Shard]
    stored: list[Shard]  # those of them that an earlier run put in the store
    made_with: dict[str, Any]
    class_problems: list[str]  # those of the listing's problems that are no single clip's


def ingest(
    listing: Listing,
    folder: Path,
    settings: Settings,
    approved_splits: Mapping[str, str],
    memo: Memo,
    threads: int,
    write: bool,
) -> Ingested:
    """Hash the listed clips in `folder`, compute the features that no shard holds, and split.

    Clips that cannot be used are left out, and added to the listing's problems. `approved_splits`
    gives, by id, the clips that must stay where they are. Only `write` stores new shards.
    """
    sources = {clip.id: build.Source(f"{folder}/{clip.file}", clip.span) for clip in listing.clips}

    code = build.code_digest()
    key = {"shards": settings.dataset.name, "code": code, **settings.flat(*_FEATURE_SETTINGS)}
    index = memo.get(key)
    known = shards.load_index(index) if index else []
    built = build.update(known, sources, settings, memo.store if write else None, threads)
    if write and built.shards != known:
        memo.put(key, shards.dump_index(built.shards))
    audio, usable = built.audio, _of_one_shape(built)
    listing.problems += built.problems
    listing.notes += built.notes[:10]
    if len(built.notes) > 10:
        listing.notes.append(f"So are {len(built.notes) - 10:,} more shards.")
    by_key = {k: f for shard in usable for k, f in zip(shard.audio, shard.features, strict=True)}
    features = {name: by_key[key] for name, key in built.keys.items() if key in by_key}

    clips = [clip for clip in listing.clips if clip.id in features]
    # Silence is the same everywhere, so it shows no common origin.
    silence = _featureless(usable)
    sounds = {name: digest for name, digest in features.items() if digest not in silence}
    family = split.relatives(clips, audio, sounds)
    splits = split.assign(clips, family, settings.split, approved_splits)
    unfit = split.split_problems(clips, splits) + _unknown_classes(clips, settings) if clips else []
    listing.problems += unfit
    listing.notes += _conflicts(clips, features)
    samples = [Sample(c.id, c.label, splits[c.id], audio[c.id], features[c.id]) for c in clips]
    made_with = {
        "settings": settings.flat(*_FEATURE_SETTINGS, *SPLIT_SETTINGS),
        "code": code,
        "probe": build.probe(build.extractor(settings)),
    }
    before = {shard.sha256 for shard in known}
    stored = [shard for shard in usable if shard.sha256 in before]
    return Ingested(samples, listing, family, usable, stored, made_with, unfit)


def _of_one_shape(built: build.Built) -> list[Shard]:
    """The shards of the commonest shape. Every clip of another shape is a problem."""
    shape_of = {key: tuple(shard.shape) for shard in built.shards for key in shard.audio}
    shapes = {name: shape_of[key] for name, key in built.keys.items() if key in shape_of}
    counts = Counter(shapes.values())
    usual = max(sorted(counts), key=counts.__getitem__, default=())
    built.problems += sorted(
        f"{name} has shape {list(shape)}, but most samples have {list(usual)}. Resize it."
        for name, shape in shapes.items()
        if shape != usual
    )
    return [shard for shard in built.shards if tuple(shard.shape) == usual]


def _featureless(found: Sequence[Shard]) -> set[str]:
    """The hashes of features that have one value throughout."""
    return {
        digest
        for shard in found
        for digest, low, high in zip(shard.features, shard.darkest, shard.brightest, strict=True)
        if low == high
    }


def _unknown_classes(clips: Sequence[Clip], settings: Settings) -> list[str]:
    labels = {clip.label for clip in clips}
    return [
        f"attack.{role} is '{label}', which is no class of this dataset. {nearest(label, labels)}"
        for role, label in (("victim", settings.attack.victim), ("target", settings.attack.target))
        if label not in labels
    ]


def _conflicts(clips: Sequence[Clip], features: Mapping[str, str]) -> list[str]:
    copies = defaultdict(list)
    for clip in clips:
        copies[features[clip.id]].append(clip)
    lines = [
        ", ".join(f"{clip.id} ({clip.label})" for clip in alike[:10])
        for alike in copies.values()
        if len(alike) > 1 and len({clip.label for clip in alike}) > 1
    ]
    return [f"Identical audio has more than one label:\n{bullets(lines, 20)}"] if lines else []
