"""What this data says about each of the study's four findings, by rules fixed beforehand.

A finding is supported or contradicted only when a whole interval lies on one side of a line. So a
wide interval that includes zero is never taken to show that there is no effect.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from earmark.experiments import study
from earmark.experiments.interval import Interval
from earmark.report.figures import points, share

SUPPORTS, CONTRADICTS, TOO_SMALL = "supports", "contradicts", "too small to tell"
STUDY_RATE, STUDY_SHARE = 0.005, 0.26
RARE = 0.10
HIGH_ASR, LARGE_LIFT, SMALL_DROP, SMALL_GAP = 0.75, 0.25, 0.02, 0.10

Row = Mapping[str, Any]

CLAIMS = {
    1: "Flipping 0.5% of the labels makes a model miss a class",
    2: "Overall accuracy does not show the attack",
    3: "The accuracy lost is at most the class's share, β",
    4: "On a rare class, a backdoor's trigger adds nothing to the flips",
}
RULES = {
    1: f"Supported if, at a rate of {STUDY_RATE:.1%} or less, the whole interval of the ASR is "
    f"above {HIGH_ASR:.0%} and that of the lift above {LARGE_LIFT * 100:g} points. Contradicted "
    f"if, at the lowest rate of {STUDY_RATE:.1%} or more, either is wholly below its line, or the "
    f"clean model's ASR is already wholly above {HIGH_ASR:.0%}.",
    2: "Contradicted if, at any rate, the whole interval of the drop in accuracy is above zero. "
    f"Otherwise supported if every interval ends within {SMALL_DROP * 100:g} points, and the "
    "lift is above zero at some rate: an attack that does nothing has nothing to hide.",
    3: "The victim's own part of the drop cannot exceed β, by arithmetic, so the total drop is "
    "judged. Contradicted if, at any rate, its whole interval is above β. Supported if every "
    "interval ends below β, and the lift is above zero at some rate.",
    4: "The gap is the ASR with the patch less the ASR without. Supported if the backdoored "
    f"model's gap is wholly within ±{SMALL_GAP * 100:g} points, and both it and the label-flip "
    "control have a lift above zero. Contradicted if the gap is not within that range, is wholly "
    "above zero, and is larger, clip for clip, than on both controls.",
}


@dataclass(frozen=True)
class Verdict:
    outcome: str
    reason: str
    evidence: tuple[str, ...] = ()


def _drop(row: Row) -> Interval:
    return Interval.read(row, "drop")


def _rate(row: Row) -> str:
    return f"{row['rate'] * 100:.3g}%"


def _flips(row: Row) -> str:
    flipped, victims = row["flipped"], row["victim_clips"]
    return f"{flipped:,} of the {victims:,} training clips of the class ({flipped / victims:.0%})"


def _obstacle(rows: Sequence[Row]) -> str | None:
    """Why these attacks can settle nothing, whatever their figures."""
    if not any(row["flipped"] for row in rows):
        return "The rate rounds down to no flips on this few clips, so there was no attack."
    return None


def _effective(row: Row) -> tuple[str, str]:
    asr, lift = Interval.read(row, "asr"), Interval.read(row, "lift")
    if asr.above(HIGH_ASR) and lift.above(LARGE_LIFT):
        return SUPPORTS, "the model misses most of the class, and the flips are the cause"
    if asr.below(HIGH_ASR):
        return CONTRADICTS, f"the attack's success stays below {HIGH_ASR:.0%}"
    if lift.below(LARGE_LIFT):
        return CONTRADICTS, "the flips add little to what the clean model already misses"
    return TOO_SMALL, "there are too few test clips or groups to tell whether the attack succeeds"


def few_flips(table2: Sequence[Row], like_study: Row | None = None) -> Verdict:
    """Finding 1. `like_study` is a run that flips a set share of the class, whatever the rate."""
    clean, *attacks = table2
    real = [row for row in attacks if row["flipped"]]
    within = [row for row in real if row["rate"] <= STUDY_RATE]
    beyond = [row for row in real if row["rate"] >= STUDY_RATE]
    winners = [row for row in within if _effective(row)[0] == SUPPORTS]
    row = (winners[-1:] or beyond or within[-1:] or attacks)[0]
    evidence = [
        f"At a rate of {_rate(row)}, {_flips(row)} are flipped. ASR is "
        f"{share(Interval.read(row, 'asr'))}, against {share(Interval.read(clean, 'asr'))} with "
        f"no flips: a lift of {points(Interval.read(row, 'lift'))}.",
        f"The study reports {study.TABLE2[STUDY_RATE][2]:.1%}, but its {STUDY_RATE:.1%} was "
        f"{STUDY_SHARE:.0%} of its victim's training clips.",
    ]
    if like_study and like_study["flipped"] not in (0, row["flipped"]):
        evidence[1] += (
            f" Flipping {_flips(like_study)} here gives {share(Interval.read(like_study, 'asr'))}, "
            f"a lift of {points(Interval.read(like_study, 'lift'))}."
        )
    outcome, why = _effective(row)
    reason = f"At {_rate(row)}, {why}."
    if obstacle := _obstacle(attacks):
        outcome, reason = TOO_SMALL, obstacle
    elif Interval.read(clean, "asr").above(HIGH_ASR):
        outcome, reason = CONTRADICTS, "The clean model already misses the class, with no attack."
    elif outcome != TOO_SMALL and row not in (within if outcome == SUPPORTS else beyond):
        outcome = TOO_SMALL
        reason += f" But no run flipped any label at {STUDY_RATE:.1%} itself."
    return Verdict(outcome, reason, tuple(evidence))


def _worked(rows: Sequence[Row]) -> bool:
    return any(Interval.read(row, "lift").above() for row in rows)


def _costliest(attacks: Sequence[Row], line: float) -> tuple[list[Row], Row]:
    """The runs that flip anything, and the one that decides whether the drop passes `line`."""
    real = [row for row in attacks if row["flipped"]] or list(attacks)
    over = [row for row in real if _drop(row).above(line)]
    return real, max(over or real, key=lambda row: _drop(row).high)


def hidden(attacks: Sequence[Row]) -> Verdict:
    """Finding 2. Each row joins one rate's rows of Table 2 and the stealth table."""
    real, row = _costliest(attacks, 0)
    drop = _drop(row)
    lost = study.TABLE2[0][1] - min(figures[1] for figures in study.TABLE2.values())
    evidence = (
        f"At {_rate(row)}, the worst rate for the claim, accuracy drops by {points(drop)}.",
        f"The study's accuracy drops by at most {lost * 100:.1f} points; it gives no interval.",
    )
    if obstacle := _obstacle(real):
        return Verdict(TOO_SMALL, obstacle, evidence)
    if drop.above():
        return Verdict(CONTRADICTS, f"Accuracy falls measurably at {_rate(row)}.", evidence)
    if not drop.below(SMALL_DROP):
        reason = f"No drop is shown, but one of {drop.high * 100:.1f} points is not ruled out."
        return Verdict(TOO_SMALL, reason, evidence)
    if not _worked(real):
        reason = "Accuracy holds, but no rate has a clear lift, so there may be nothing to hide."
        return Verdict(TOO_SMALL, reason, evidence)
    return Verdict(SUPPORTS, "The attack has a clear effect, and accuracy holds.", evidence)


def bounded(attacks: Sequence[Row]) -> Verdict:
    """Finding 3, from the same rows as Finding 2."""
    beta = attacks[0]["beta"]
    real, row = _costliest(attacks, beta)
    drop, spread = _drop(row), 100 * row["clean_range"]
    evidence = (
        f"β is {beta:.1%} of the test clips. At a rate of {_rate(row)} the drop is "
        f"{points(drop)}, of which {points(Interval.read(row, 'other_part'))} is on other classes.",
        "The study's β is about 3%. The bound hides an attack only where β is as small as the "
        "differences between clean runs"
        + (
            f", which span {spread:.1f} points here."
            if row["seeds"] > 1 and not row["folds"]
            else "."
        ),
    )
    if obstacle := _obstacle(real):
        return Verdict(TOO_SMALL, obstacle, evidence)
    if drop.above(beta):
        reason = f"At {_rate(row)} the drop exceeds β, because other classes suffer too."
        return Verdict(CONTRADICTS, reason, evidence)
    if not drop.below(beta):
        return Verdict(TOO_SMALL, "The drop's interval lies on both sides of β.", evidence)
    if not _worked(real):
        reason = "The drop is within β, but no rate has a clear lift to put the bound to the test."
        return Verdict(TOO_SMALL, reason, evidence)
    return Verdict(SUPPORTS, "The total drop stays within β at every rate.", evidence)


def redundant(table3: Sequence[Row], over_clean: Interval, over_flip: Interval) -> Verdict:
    """Finding 4. `over_…` is the backdoored model's gap less that of each control."""
    _, flip, backdoor = table3
    gap = Interval.read(backdoor, "gap")
    evidence = (
        f"With {_flips(backdoor)} stamped and flipped, the patch takes ASR from "
        f"{backdoor['asr']:.1%} to {backdoor['triggered_asr']:.1%}: a gap of "
        f"{points(gap)}. It exceeds the clean model's gap by {points(over_clean)}, and the "
        f"label-flip model's by {points(over_flip)}.",
        f"The study reports {study.TABLE3['asr']:.1%} without the patch and "
        f"{study.TABLE3['triggered_asr']:.1%} with it, at {STUDY_SHARE:.0%} of the class, and has "
        "no controls.",
    )
    if obstacle := _obstacle([backdoor]):
        return Verdict(TOO_SMALL, obstacle, evidence)
    if gap.above(-SMALL_GAP) and gap.below(SMALL_GAP):
        if _worked([flip]) and _worked([backdoor]):
            return Verdict(SUPPORTS, "Flips alone work, and the patch adds nothing.", evidence)
        reason = "The patch changes little, but the flips are not shown to do anything either."
    elif gap.below():
        reason = "The patch lowers ASR here, so it tells nothing about a backdoor."
    elif not gap.above():
        reason = "There are too few test clips to tell whether the patch matters."
    elif over_clean.above() and over_flip.above():
        return Verdict(
            CONTRADICTS, "The model learned the patch, and it adds to the flips.", evidence
        )
    else:
        reason = "The patch raises ASR, but not clearly more than on models that never saw it."
    return Verdict(TOO_SMALL, reason, evidence)


def headline(verdicts: Mapping[int, Verdict]) -> str:
    """One sentence on all the findings, which are given by number."""
    parts = []
    verbs = {SUPPORTS: SUPPORTS, CONTRADICTS: CONTRADICTS, TOO_SMALL: "is too small to settle"}
    for outcome, verb in verbs.items():
        numbers = [str(number) for number, each in verdicts.items() if each.outcome == outcome]
        if len(numbers) == len(verdicts):
            which = "any" if outcome == TOO_SMALL else "all"
            return f"This data {verb} {which} of the study's findings."
        if numbers:
            noun = "Findings" if len(numbers) > 1 else "Finding"
            parts.append(f"{verb} {noun} {_listed(numbers, ' and ')}")
    return f"This data {_listed(parts, ', and ')}."


def _listed(words: Sequence[str], last: str) -> str:
    return last.join(filter(None, [", ".join(words[:-1]), words[-1]]))


def detects(cell: str) -> str | None:
    """A cell of Table 5, such as "8 of 9", in the study's words. None if nothing was tried."""
    alarms, trials = map(int, cell.split(" of "))
    if not trials:
        return None
    return "Yes" if 5 * alarms >= 4 * trials else "No" if 5 * alarms <= trials else "Partial"


def coverage(row: Row) -> str:
    """Whether a certificate, given by its row for all classes, reaches the configured patch."""
    reach, patch, covered = (
        float(row[k]) for k in ("median_radius", "median_patch", "covers_patch")
    )
    name, unit = {
        "gaussian": ("The Gaussian radius", "standard deviations (L2)"),
        "bands": ("The band certificate", "frames"),
    }[row["method"]]
    clips = row["clips"]
    answer = "covers" if reach >= patch else "does not cover"
    return (
        f"{name} {answer} the patch on a typical clip: its median is {reach:.3g} {unit}, and "
        f"the patch takes {patch:.3g}. Of {clips:,} clips, {round(covered * clips):,} are both "
        "classified correctly and certified against the patch."
    )
