"""From a dataset's files to the samples that a root commits to. Every byte is hashed afresh."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from earmark.corpus import corrections, reading, source, split
from earmark.corpus.clips import Clip, Listing
from earmark.errors import InputError, IntegrityError, RootMismatchError, bullets, nearest
from earmark.features import build, shards
from earmark.features.shards import Shard
from earmark.settings import Settings
from earmark.trust import gate
from earmark.trust.ledger import Ledger
from earmark.trust.manifest import Sample
from earmark.trust.memo import Memo
from earmark.trust.store import Store

_FEATURE_SETTINGS = "features", "dataset.seconds"
_SPLIT_SETTINGS = "split", "dataset.columns.group", "dataset.columns.split"


@dataclass(frozen=True)
class Ingested:
    samples: list[Sample]
    listing: Listing
    family: dict[str, str]
    shards: list[Shard]
    stored: list[Shard]  # those of them that an earlier run put in the store
    made_with: dict[str, Any]


def ingest(ledger: Ledger, settings: Settings, threads: int, write: bool = True) -> Ingested:
    """Clips that cannot be used are left out, and listed among the listing's problems."""
    project, dataset = ledger.project, settings.dataset
    folder = source.folder(project, dataset)
    listing = reading.read(dataset, settings.split, folder, project.own_folders)
    corrections.apply(listing, corrections.load(project.corrections(dataset.name)))
    paths = {clip.id: f"{folder}/{clip.file}" for clip in listing.clips}

    code, memo = build.code_digest(), Memo(Store(project.store), ledger)
    recipe = {"shards": dataset.name, "code": code, **settings.flat(*_FEATURE_SETTINGS)}
    index = memo.get(recipe)
    known = shards.load_index(index) if index else []
    built = build.update(known, paths, settings, memo.store if write else None, threads)
    if write and built.shards != known:
        memo.put(recipe, shards.dump_index(built.shards))
    audio, usable = built.audio, _of_one_shape(built)
    listing.problems += built.problems
    listing.notes += built.notes[:10]
    if len(built.notes) > 10:
        listing.notes.append(f"So are {len(built.notes) - 10:,} more shards.")
    features = {a: f for shard in usable for a, f in zip(shard.audio, shard.features, strict=True)}

    clips = [clip for clip in listing.clips if audio.get(clip.id) in features]
    family = split.relatives(clips, audio)
    splits = split.assign(clips, family, settings.split, _approved_splits(ledger, settings))
    if clips:
        listing.problems += split.split_problems(clips, splits) + _unknown_classes(clips, settings)
    listing.notes += _conflicts(clips, audio)
    samples = [
        Sample(c.id, c.label, splits[c.id], audio[c.id], features[audio[c.id]]) for c in clips
    ]
    made_with = {
        "settings": settings.flat(*_FEATURE_SETTINGS, *_SPLIT_SETTINGS),
        "code": code,
        "probe": build.probe(build.extractor(settings)),
    }
    before = {shard.sha256 for shard in known}
    stored = [shard for shard in usable if shard.sha256 in before]
    return Ingested(samples, listing, family, usable, stored, made_with)


def require_usable(found: Ingested, settings: Settings) -> None:
    if problems := found.listing.problems:
        count = f"{len(problems):,} problem{'s' * (len(problems) > 1)}"
        raise InputError(
            f"Dataset '{settings.dataset.name}' has {count}, so nothing was approved or trained:\n"
            + bullets(problems, most=200)
        )


def ingest_for_use(ledger: Ledger, settings: Settings, threads: int) -> Ingested:
    """As `ingest`, but problems raise: as a mismatch, if approved data has changed."""
    name = settings.dataset.name
    moved = settings.trust.first_use and ledger.follow_move()
    if ledger.approved_elsewhere():
        ledger.in_force(name)  # This is no first use, so that raises.
    found = ingest(ledger, settings, threads)
    if moved:
        found.listing.notes.append("This project was moved or copied, and keeps its approvals.")
    try:
        require_usable(found, settings)
    except InputError as problems:
        try:
            if ledger.latest(name):
                gate.check(ledger, name, found.samples, found.made_with)
        except RootMismatchError as mismatch:
            raise RootMismatchError(f"{mismatch}\n{problems}") from None
        raise
    return found


def approve_first_use(
    ledger: Ledger, settings: Settings, samples: Sequence[Sample], made_with: dict[str, Any]
) -> str | None:
    """Approve a dataset that this project has never seen, and return the words that say so."""
    name = settings.dataset.name
    if ledger.latest(name):
        return None
    if not settings.trust.first_use:
        raise IntegrityError(
            f"Dataset '{name}' has no approval, and trust.first_use is false. "
            "Review it with `earmark approve`, or take one with `earmark log import`."
        )
    _refuse_renamed(ledger, name, samples)
    approval = ledger.approve(name, samples, "first use", made_with)
    return (
        f"First use: approved dataset '{name}' as it is now, {approval.size:,} clips with root "
        f"{approval.root}. From here on, any change needs `earmark approve`."
    )


def _refuse_renamed(ledger: Ledger, name: str, samples: Sequence[Sample]) -> None:
    """A new name for approved clips is no first use, unless their labels and audio are the same."""
    audio, labelled = (
        {s.audio_sha256 for s in samples},
        {(s.audio_sha256, s.label) for s in samples},
    )
    twins = {}
    for approval in {each.dataset: each for each in ledger.approvals}.values():
        known = ledger.samples(approval)
        if 2 * sum(sample.audio_sha256 in audio for sample in known) > len(samples):
            twins[approval.dataset] = {(s.audio_sha256, s.label) for s in known}
    if twins and labelled not in twins.values():
        raise IntegrityError(
            f"Dataset '{name}' is mostly the clips approved as '{min(twins)}', but its clips or "
            f"labels differ, so this is no first use. Set dataset.name back to '{min(twins)}', "
            "which corrections also go by, or review it with `earmark approve`."
        )


def _of_one_shape(built: build.Built) -> list[Shard]:
    """The shards of the commonest shape. Every clip of another shape is a problem."""
    shape_of = {audio: tuple(shard.shape) for shard in built.shards for audio in shard.audio}
    shapes = {name: shape_of[audio] for name, audio in built.audio.items() if audio in shape_of}
    counts = Counter(shapes.values())
    usual = max(sorted(counts), key=counts.__getitem__, default=())
    built.problems += sorted(
        f"{name} has shape {list(shape)}, but most samples have {list(usual)}. Resize it."
        for name, shape in shapes.items()
        if shape != usual
    )
    return [shard for shard in built.shards if tuple(shard.shape) == usual]


def _approved_splits(ledger: Ledger, settings: Settings) -> dict[str, str]:
    approval, now = ledger.latest(settings.dataset.name), settings.flat(*_SPLIT_SETTINGS)
    if approval is None or any(approval.settings.get(key, now[key]) != now[key] for key in now):
        return {}
    return {sample.id: sample.split for sample in ledger.samples(approval)}


def _unknown_classes(clips: Sequence[Clip], settings: Settings) -> list[str]:
    labels = {clip.label for clip in clips}
    return [
        f"attack.{role} is '{label}', which is no class of this dataset. {nearest(label, labels)}"
        for role, label in (("victim", settings.attack.victim), ("target", settings.attack.target))
        if label not in labels
    ]


def _conflicts(clips: Sequence[Clip], audio: Mapping[str, str]) -> list[str]:
    copies = defaultdict(list)
    for clip in clips:
        copies[audio[clip.id]].append(clip)
    lines = [
        ", ".join(f"{clip.id} ({clip.label})" for clip in alike[:10])
        for alike in copies.values()
        if len(alike) > 1 and len({clip.label for clip in alike}) > 1
    ]
    return [f"Identical audio has more than one label:\n{bullets(lines, 20)}"] if lines else []
