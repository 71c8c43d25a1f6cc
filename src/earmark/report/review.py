"""The review page of an audit or of a screening: clips to look at, listen to and decide on."""

import base64
import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import resources
from typing import Any, Literal

from earmark import tsv
from earmark.audit.labels import PAIR_FLAG
from earmark.experiments.suspects import REVIEWED
from earmark.report import markup, templates
from earmark.report.review_media import Media
from earmark.report.review_source import Source
from earmark.report.review_typical import typical_clips
from earmark.trust.manifest import Sample

__all__ = ["Findings", "Judged", "Source", "page"]

RULE = (
    "A clip's score is the estimated chance that it belongs to the suggested class, and not to "
    "its label. It is flagged when that is above 50%. Once a pair of classes is named as attacked, "
    "a clip is also flagged when the chance that it is one of that attack's flips is above "
    f"{PAIR_FLAG:.0%}, so a flagged label may be more likely right than wrong."
)
_SCRIPTS = "decisions", "table", "media", "view", "controls"  # joined into one, in this order
_SECTIONS = "flagged", "noted", "next", "repaired"


@dataclass(frozen=True)
class Judged:
    """What was found about one clip. One that could not be judged has no suggestion or score."""

    sample: Sample
    suggested: str | None = None
    score: float | None = None
    flagged: bool = False
    notes: Sequence[str] = ()  # whole sentences
    original: Sample | None = None  # the clip that this one is a copy of


@dataclass(frozen=True)
class Findings:
    """What a page is about. `provenance` has the `dataset`, its `root`, and `synthetic`."""

    kind: Literal["audit", "screen"]
    verdict: str
    summary: Sequence[str]
    clips: Sequence[Judged]  # all that were judged, in any order
    trusted: Sequence[Sample]  # typical clips are picked from these
    provenance: Mapping[str, Any]
    rule: str = RULE  # when a clip is flagged
    classes: Mapping[str, Mapping[str, Any]] | None = None  # as in audit/verdict.json


def page(findings: Findings, source: Source) -> bytes:
    """One HTML file with every clip that is flagged, noted or repaired, and the top suspects."""
    dropped = source.dropped()
    listed = _listed([*findings.clips, *map(Judged, dropped)], source)
    compared = {name for _, clip in listed for name in (clip.sample.label, clip.suggested) if name}
    compared |= {source.delivered_label(clip.sample) for _, clip in listed}
    typical = typical_clips([s for s in findings.trusted if s.label in compared], source.features)
    beside = [clip.original for _, clip in listed if clip.original]
    beside += [sample for samples in typical.values() for sample in samples]
    media = Media(source, [clip.sample for _, clip in listed], beside)

    known = [*findings.trusted, *(clip.sample for clip in findings.clips)]
    classes = sorted({sample.label for sample in known} | compared)
    data = {
        "dataset": findings.provenance["dataset"],
        "root": findings.provenance["root"],
        "classes": [
            {
                "name": name,
                "cell": tsv.cell(name),
                "typical": list(map(media.of, typical.get(name, []))),
            }
            for name in classes
        ],
        "clips": [_clip(section, clip, source, media) for section, clip in listed],
        "seconds": media.seconds,
        "excerpt": media.excerpt,
    }
    folder = resources.files(templates)
    script = "\n".join((folder / f"review_{name}.js").read_text("utf-8") for name in _SCRIPTS)
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    values = {"findings": findings, "data": data, "media": media, "script": script}
    return markup.render("review.html", {**findings.provenance, **values, "script_hash": digest})


def _listed(clips: Sequence[Judged], source: Source) -> list[tuple[str, Judged]]:
    """The clips that the page holds, in its order, each with its section."""
    listed = []
    for rank, clip in enumerate(sorted(clips, key=lambda c: (-(c.score or 0), c.sample.id))):
        if clip.flagged or clip.notes:
            listed.append(("flagged" if clip.flagged else "noted", clip))
        elif clip.sample.id in source.repairs:
            listed.append(("repaired", clip))
        elif rank < REVIEWED:
            listed.append(("next", clip))
    return sorted(listed, key=lambda each: _SECTIONS.index(each[0]))


def _clip(section: str, clip: Judged, source: Source, media: Media) -> dict[str, Any]:
    """A clip as the script reads it. `label` is null if an earlier repair dropped it."""
    sample, repair = clip.sample, source.repairs.get(clip.sample.id)
    return media.of(sample) | {
        "cell": tsv.cell(sample.id),
        "section": section,
        "label": repair.label if repair else sample.label,
        "delivered": source.delivered_label(sample),
        "suggested": clip.suggested or None,
        "score": None if clip.score is None else round(float(clip.score), 4),
        "notes": list(clip.notes),
        "original": clip.original and media.of(clip.original),
        "split": sample.split,
        "group": sample.group or "",
        "audio": sample.audio_sha256,
    }
