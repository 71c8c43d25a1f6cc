"""Screen the data on disk against an approval or, if there is none, audit all of it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from earmark.audit import detector
from earmark.audit.screening import changes
from earmark.audit.screening.anomalies import Approved
from earmark.audit.screening.changes import Changed
from earmark.audit.screening.delivery import Delivery
from earmark.audit.screening.reasons import Reason
from earmark.audit.screening.verdict import screen
from earmark.dataset.access import ClipData
from earmark.experiments import reference, suspects
from earmark.experiments.descriptions import Embeddings, encoder_digest
from earmark.trust.manifest import Sample


@dataclass(frozen=True)
class Clip:
    """What screening says of one clip. A clip of a new class has no suggestion and no score."""

    sample: Sample
    change: str = "added"
    approved_label: str | None = None
    suggested: str | None = None
    score: float | None = None
    flagged: bool = False
    original: Sample | None = None  # the clip that this one is a copy of
    similarity: float | None = None
    stamped: str | None = None  # the mark, in words
    odd: bool = False


@dataclass(frozen=True)
class Screening:
    clips: list[Clip]  # those that were judged
    trusted: list[Sample]  # the clips that show what each class sounds like
    changes: dict[str, int]
    reasons: list[Reason] = field(default_factory=list)
    removed: list[Sample] = field(default_factory=list)
    could_pass_as: dict[str, str] = field(default_factory=dict)  # as in `Screened`
    unavailable: int = 0  # approved clips that could not be part of the reference
    audit: dict[str, Any] | None = None  # its verdict, if the whole dataset was audited


def of_everything(data: ClipData) -> Screening:
    """The audit that the workflow would make of this data, once it was approved."""
    table, verdict = suspects.audit(data, data.samples, {}, _embeddings(data))
    pairs, by_id = suspects.duplicates(data), {each.id: each for each in data.samples}
    copies = {
        row["other"]: {"original": by_id[row["id"]], "similarity": row["similarity"]}
        for row in reversed(pairs.to_dicts())
    }
    clips = [
        Clip(by_id[name], "added", None, suggested, score, flagged, **copies.get(name, {}))
        for name, suggested, score, flagged in table["id", "suggested", "score", "flagged"].rows()
    ]
    trusted = [clip.sample for clip in clips if not clip.flagged]
    return Screening(
        clips, trusted, changes.counts(changes.follow([], data.samples)), audit=verdict
    )


def of_changes(data: ClipData, approved: Sequence[Sample]) -> Screening:
    """Judge what is added, relabelled or replaced since `approved`, and weigh the other changes."""
    followed = changes.follow(approved, data.samples)
    batch = [each for each in followed if each.now and each.kind != "kept"]
    trusted = [each.now for each in followed if each.now and each.kind == "kept"]
    removed = [each.was for each in followed if each.was and not each.now]
    reasons = list(changes.beyond_sound(followed))
    found = Screening([], trusted, changes.counts(followed), reasons, removed)
    if not batch:
        return found
    usable = reference.usable(data, followed)
    return _judged(replace(found, unavailable=len(approved) - len(usable)), data, batch, usable)


def _judged(
    so_far: Screening,
    data: ClipData,
    batch: Sequence[Changed],
    usable: Sequence[tuple[Sample, Changed]],
) -> Screening:
    samples, known = [each.now for each in batch if each.now], [sample for sample, _ in usable]
    before = [each.was.label if each.was else None for each in batch]
    if len({each.label for each in known if each.split == "train"}) < 2:
        unjudged = map(Clip, samples, (each.kind for each in batch), before)
        reasons = [Reason("no_reference", "unsure", {}), *so_far.reasons]
        return replace(so_far, clips=list(unjudged), reasons=reasons)
    embeddings = _embeddings(data.only(samples))
    delivery = Delivery(
        data.bank.select(samples),
        [each.label for each in samples],
        data.groups(samples),
        [each.split for each in samples],
        [each.was.label if each.was and each.same_sound else "" for each in batch],
        embeddings.values if embeddings else None,
    )
    found = screen(
        reference.fitted(data.only(known), encoder_digest(embeddings)),
        detector.load(detector.fit(data.memo, known, data.bank.select)),
        [Approved(each.label, each.split, not change.same_sound) for each, change in usable],
        delivery,
    )
    clips = [
        Clip(
            sample,
            batch[at].kind,
            before[at],
            found.suggested.get(at),
            found.score.get(at),
            bool(found.flagged[at]),
            known[found.copies[at].original] if at in found.copies else None,
            found.copies[at].similarity if at in found.copies else None,
            found.stamped.get(at),
            bool(found.odd[at]),
        )
        for at, sample in enumerate(samples)
    ]
    reasons = found.reasons + so_far.reasons
    return replace(so_far, clips=clips, reasons=reasons, could_pass_as=found.could_pass_as)


def _embeddings(data: ClipData) -> Embeddings | None:
    return Embeddings.compute(data) if data.settings.audit.encoder else None
