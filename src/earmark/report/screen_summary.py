"""A screening in sentences and as JSON."""

from collections.abc import Iterator, Mapping
from typing import Any

from earmark.audit.labels import PAIR_FLAG
from earmark.audit.planted import NEEDED, SHARE, TRIALS
from earmark.audit.screening.reasons import Reason, verdict_of
from earmark.errors import counted
from earmark.experiments.screening import Clip, Screening
from earmark.report import audit_summary
from earmark.report.audit_summary import MOST_NAMES, listed
from earmark.trust.entries import Approval

_CHANGES = {
    "rewritten": "saved anew with the same sound",
    "moved": "moved to another split",
    "regrouped": "put in another group",
    "features": "with other features",
}
_BEYOND_SOUND = "Screening judges sound and labels, and cannot tell whether that is right."


def as_json(found: Screening, against: Approval | None) -> dict[str, Any]:
    """All that `screen --json` says but the dataset and its root."""
    clips = sorted(found.clips, key=lambda clip: (-(clip.score or 0), clip.sample.id))
    reasons = sorted(found.reasons, key=lambda each: each.verdict != "suspect")
    audit = found.audit and audit_summary.in_words(found.audit, page=None)
    verdict = audit["verdict"] if audit else verdict_of(reasons)
    pairs = [[r.facts["victim"], r.facts["target"]] for r in reasons if r.kind == "attacked"]
    summary = _of_audit(found, audit) if audit else _of_batch(found, reasons, against)
    return {
        "version": 1,
        "verdict": verdict,
        "summary": [f"Screening: {verdict}.", *summary],
        "against": against.index if against else None,
        "changes": found.changes,
        "flagged": sum(clip.flagged for clip in clips),
        "pair": audit["pair"] if audit else next(iter(pairs), None),
        "reasons": [
            {"reason": r.kind, "verdict": r.verdict, **r.facts, "explanation": _explanation(r)}
            for r in reasons
        ],
        "could_pass_as": found.could_pass_as,
        "audit": audit,
        "clips": [_row(clip, looked=not audit) for clip in clips],
        "removed": [sample.id for sample in found.removed],
    }


def notes(clip: Clip) -> list[str]:
    """What there is to say about a clip besides its score."""
    said = []
    if clip.score is None:
        said.append("Its label could not be judged by the approved clips.")
    if not clip.flagged and (clip.score or 0) > PAIR_FLAG:
        said.append("Its label is in doubt, though not enough for a flag.")
    if original := clip.original:
        said.append(
            f"It holds the same sound as {original.id} ({original.label}, {original.split})."
        )
    if clip.stamped:
        said.append(f"It looks stamped, with {clip.stamped}.")
    if clip.odd:
        said.append("It is unlike any approved clip.")
    return said


def _row(clip: Clip, looked: bool) -> dict[str, Any]:
    sample = clip.sample
    return {
        "id": sample.id,
        "label": sample.label,
        "suggested": clip.suggested,
        "score": clip.score,
        "flagged": clip.flagged,
        "split": sample.split,
        "group": sample.group or None,
        "change": clip.change,
        "approved_label": clip.approved_label,
        "copy_of": clip.original.id if clip.original else None,
        "similarity": clip.similarity,
        "stamped": bool(clip.stamped) if looked else None,
        "odd": clip.odd if looked else None,
    }


def _of_audit(found: Screening, audit: Mapping[str, Any]) -> Iterator[str]:
    yield f"There is no approval to compare with, so all {len(found.clips):,} clips were audited."
    yield from audit["summary"][1:]
    if copies := sum(clip.original is not None for clip in found.clips):
        yield f"Clips that hold the same sound as another: {copies:,}."


def _of_batch(found: Screening, reasons: list[Reason], against: Approval | None) -> Iterator[str]:
    assert against
    changes = [f"{n:,} {_CHANGES.get(kind, kind)}" for kind, n in found.changes.items() if n]
    if not changes:
        yield f"No clip has changed since approval {against.index}, so there is nothing to judge."
        before = against.screening.describe() if against.screening else "never screened"
        yield (
            f"That says nothing about the approved labels. This approval was {before}. "
            "To audit them: earmark run results/audit/review.html"
        )
        return
    yield f"Clips since approval {against.index}: {', '.join(changes)}."
    pairs = [each for each in reasons if each.kind in ("attacked", "drift")]
    yield from (_explanation(each) for each in reasons if each not in pairs[MOST_NAMES:])
    if len(pairs) > MOST_NAMES:
        yield f"`earmark screen --json` lists {counted(len(pairs) - MOST_NAMES, 'more pair')}."
    if judged := [clip for clip in found.clips if clip.score is not None]:
        yield f"Labels flagged: {sum(clip.flagged for clip in judged):,} of {len(judged):,}."
    minor = {
        "copies": (sum(bool(c.original) for c in found.clips), "Copies of approved clips"),
        "stamped": (sum(bool(c.stamped) for c in found.clips), "Clips that look stamped"),
        "odd": (sum(c.odd for c in found.clips), "Clips unlike any approved one"),
    }
    for kind, (count, what) in minor.items():
        if count and all(each.kind != kind for each in reasons):
            yield f"{what}: {count:,}. Honest data may have as many."
    if judged and not reasons:
        yield (
            f"To test the screening, flips were planted in {SHARE:.0%} of each class of the batch. "
            f"They showed at least {NEEDED} times in {TRIALS}. Fewer flips may not."
        )
        if found.could_pass_as:
            yield (
                "If one source among several had mislabelled all its clips of a class, these could "
                f"go unnoticed too: {_hidden(found.could_pass_as)}."
            )
    if found.unavailable:
        yield (
            f"The comparison lacks {counted(found.unavailable, 'approved clip')} whose audio is "
            "gone."
        )


def _explanation(reason: Reason) -> str:
    facts, by_chance = reason.facts, "more than chance gives" if reason.verdict == "suspect" else ""
    clips = counted(facts.get("clips", 0), "clip")
    match reason.kind:
        case "attacked":
            return (
                f"{facts['victim']} → {facts['target']} looks attacked: {_flips(facts)} That is an "
                f"estimated {facts['rate']:.0%} of the batch's clips of {facts['victim']}."
            )
        case "drift":
            return f"{_flips(facts)} Flips would, but so may an honest new source. Listen to them."
        case "flags":
            return f"Flagged clips sound like {_tally(facts['suggested'])}. Listen to them."
        case "missed":
            return (
                f"Flips planted in {listed(facts['classes'])} were too often missed, so real ones "
                "might be. The batch has few such clips, or the approved data tells them apart "
                "poorly. Listen to the most suspect clips, or try a model in audit.encoder."
            )
        case "absent":
            return (
                "The batch lacks a class that could pass unnoticed under another label: "
                f"{_hidden(facts['could_pass_as'])}. Listen to a few clips of each source."
            )
        case "new_class":
            return (
                f"A new class cannot be judged, since no approved clip shows what it sounds like: "
                f"{_tally(facts['labels'])}. Listen to some of its clips."
            )
        case "copies":
            return (
                f"Copies of approved clips: {facts['clips']:,}{by_chance and ', ' + by_chance}. "
                f"Under another label: {facts['other_label']:,}. Sharing a sound with the test "
                f"split: {facts['of_test']:,}."
            )
        case "stamped" | "odd":
            what = "that look stamped" if reason.kind == "stamped" else "unlike any approved one"
            why = f"That is {by_chance}." if by_chance else "A new recorder or site may do that."
            return (
                f"Clips {what}: {facts['clips']:,}, labelled {_tally(facts['labels'])}"
                f"{_in_groups(facts)}. {why}"
            )
        case "lost":
            losses = [
                "{clips:,} of the {of:,} clips of {label} in {split}".format(**each)
                for each in facts["losses"]
            ]
            return (
                f"Removed or relabelled: {listed(losses)}. Losing chosen clips can harm a class "
                "even if every label fits its sound. See `earmark diff`."
            )
        case "moved":
            return f"{clips} went to another split, which changes every test. {_BEYOND_SOUND}"
        case "regrouped":
            return f"The group of {clips} changed, which can hide a leak. {_BEYOND_SOUND}"
        case "features":
            return (
                f"The features of {clips} changed, and their audio did not. `earmark diff` names "
                "the setting or the code."
            )
        case "no_reference":
            return "Too few of the approved clips are left to judge the batch by."
    return f"`earmark approve` will refuse this data. {' '.join(facts['problems'][:3])}"


def _flips(facts: Mapping[str, Any]) -> str:
    verb = "sounds" if facts["clips"] == 1 else "sound"
    return (
        f"{counted(facts['clips'], 'clip')} labelled {facts['target']} {verb} like "
        f"{facts['victim']}{_in_groups(facts)}."
    )


def _hidden(could_pass_as: Mapping[str, str]) -> str:
    return listed(f"{victim} labelled {target}" for victim, target in could_pass_as.items())


def _in_groups(facts: Mapping[str, Any]) -> str:
    return f", from {_tally(facts['groups'], 'groups')}" if facts["groups"] else ""


def _tally(counts: Mapping[str, int], what: str = "classes") -> str:
    return listed((f"{name} ({count:,})" for name, count in counts.items()), what)
