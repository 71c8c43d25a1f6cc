"""Screen a delivery: judge its labels and its sound against the approved clips."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from earmark.audit import noise
from earmark.audit.mixture import LEAST_RATE
from earmark.audit.screening import anomalies
from earmark.audit.screening.anomalies import Approved, Copy
from earmark.audit.screening.delivery import Delivery
from earmark.audit.screening.labels import BatchLabels, catches_flips, hiding_place, judge
from earmark.audit.screening.looks import Batch
from earmark.audit.screening.reasons import Reason, gathered
from earmark.audit.screening.reference import Reference
from earmark.audit.trigger import TriggerDetector
from earmark.ridge.clips import Floats, Indices, Mask, Rows


@dataclass(frozen=True)
class Screened:
    """What was found, by the clips' places in the delivery, and each reason against `clear`."""

    suggested: dict[int, str]  # it lacks the clips of a new class, as `score` does
    score: dict[int, float]  # an estimate of the chance that the label is wrong
    flagged: Mask
    copies: dict[int, Copy]
    stamped: dict[int, str]  # the mark, in words
    odd: Mask
    could_pass_as: dict[str, str]  # for a class, the label under which a source of it could hide
    reasons: list[Reason]


def screen(
    reference: Reference,
    detector: TriggerDetector,
    approved: Sequence[Approved],
    delivery: Delivery,
) -> Screened:
    """`approved` describes the reference's clips, in its order. The delivery must have a clip."""
    with ThreadPoolExecutor(1) as pool:  # Only the search for copies grows with the approved data.
        searching = pool.submit(anomalies.copies, reference, approved, delivery)
        rows = reference.description.apply(delivery.clips, delivery.encoded)
        stamped, of_stamps = anomalies.stamps(detector, delivery)
    copies, of_copies = searching.result()
    known = np.isin(delivery.labels, reference.names)
    judged, flagged = np.flatnonzero(known), np.zeros(len(known), bool)
    suggested, score, reasons = dict[int, str](), dict[int, float](), list[Reason]()
    hidden: dict[str, str] = {}
    if judged.size:
        found = _judge_labels(reference, delivery, rows[judged], judged)
        names = (reference.names[label] for label in found.suggested)
        suggested = dict(zip(judged.tolist(), names, strict=True))
        score = dict(zip(judged.tolist(), found.score.tolist(), strict=True))
        flagged[judged] = found.flagged
        reasons += _about_pairs(found, reference.names, [delivery.groups[at] for at in judged])
        if delivery.new_sound[judged].any():
            hidden = dict(_hiding_places(found.mended, reference.names))
        reasons += _about_classes(found, reference.names, hidden)
    if not known.all():
        reasons.append(Reason("new_class", "unsure", {"labels": gathered(delivery.labels, ~known)}))
    odd, of_odd = anomalies.odd(reference, rows, delivery, known)
    reasons += [*of_copies, *of_stamps, *of_odd]
    return Screened(suggested, score, flagged, copies, stamped, odd, hidden, reasons)


def _judge_labels(
    reference: Reference, delivery: Delivery, rows: Rows, judged: Indices
) -> BatchLabels:
    number = {name: label for label, name in enumerate(reference.names)}
    classes, former = (
        np.array([number.get(names[at], -1) for at in judged])
        for names in (delivery.labels, delivery.approved_as)
    )
    sizes, sources = np.bincount(reference.classes), delivery.sources[judged]
    batch = Batch(*reference.score(rows, former), classes, sources, sizes, reference.drifts)

    def stray(approved: Floats, ours: Floats) -> Floats:
        both = np.vstack([approved, ours]), np.r_[reference.classes, classes]
        return noise.true_classes(*both)[len(approved) :]

    # A lone mistake must show in both looks, since either can misjudge a new source.
    return judge(batch, np.minimum(*map(stray, reference.held_out, (batch.alone, batch.helped))))


def _about_pairs(found: BatchLabels, names: list[str], groups: list[str]) -> Iterator[Reason]:
    for each in found.findings:
        flips = each.flipped >= min(0.5, each.flipped.max())
        facts = {
            "victim": names[each.victim],
            "target": names[each.target],
            "clips": int(flips.sum()),
            "rate": each.rate,
            "groups": gathered(groups, flips),
        }
        yield Reason(*(("attacked", "suspect") if each.named else ("drift", "unsure")), facts)


def _hiding_places(batch: Batch, names: list[str]) -> Iterator[tuple[str, str]]:
    for label, name in enumerate(names):
        if (target := hiding_place(batch, label)) is not None:
            yield name, names[target]


def _about_classes(
    found: BatchLabels, names: list[str], hidden: dict[str, str]
) -> Iterator[Reason]:
    """What keeps the classes that no finding is about from being clear."""
    batch, settled = found.mended, {each.victim for each in found.findings}
    flags, missed, absent = dict[str, int](), list[str](), dict[str, str]()
    for label in sorted(set(range(len(names))) - settled):
        lost = int((found.flagged & (found.suggested == label)).sum())
        if lost and lost >= LEAST_RATE * (lost + batch.sizes[label]):
            flags[names[label]] = lost
        elif batch.sizes[label] and not catches_flips(batch, label):
            missed.append(names[label])
        elif not batch.sizes[label] and names[label] in hidden:
            absent[names[label]] = hidden[names[label]]
    if flags:
        yield Reason("flags", "unsure", {"suggested": flags})
    if missed:
        yield Reason("missed", "unsure", {"classes": missed})
    if absent:
        yield Reason("absent", "unsure", {"could_pass_as": absent})
