"""What this data says about each of the study's four findings, by rules fixed beforehand.

A finding is supported or contradicted only when a whole interval lies on one side of a line. So a
wide interval that includes zero is never taken to show that there is no effect.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from earmark.experiments import study

SUPPORTS, CONTRADICTS, TOO_SMALL = "supports", "contradicts", "too small to tell"
STUDY_RATE, STUDY_SHARE = 0.005, 0.26
LEAST_CLIPS, RARE = 10, 0.10
HIGH_ASR, LARGE_LIFT, SMALL_DROP, SMALL_GAP = 0.75, 0.25, 0.02, 0.10

Row = Mapping[str, Any]

CLAIMS = {
    1: "Flipping 0.5% of the labels makes a model miss a class",
    2: "Overall accuracy does not show the attack",
    3: "The accuracy lost is at most the class's share, β",
    4: "On a rare class, a backdoor's trigger adds nothing to the flips",
}
RULES = {
    1: f"Supported if, at a rate of {STUDY_RATE:.1%} or less, the whole interval of the ASR is at "
    f"least {HIGH_ASR:.0%} and that of the lift at least {LARGE_LIFT * 100:g} points. Contradicted "
    f"if, at the lowest rate of {STUDY_RATE:.1%} or more, either is wholly below its line, or the "
    f"clean model's ASR is already wholly above {HIGH_ASR:.0%}.",
    2: "Contradicted if, at any rate, the whole interval of the drop in accuracy is above zero. "
    f"Otherwise supported if every interval ends within {SMALL_DROP * 100:g} points, and the "
    "lift is above zero at some rate: an attack that does nothing has nothing to hide.",
    3: "The victim's own part of the drop cannot exceed β, by arithmetic, so the total drop is "
    "judged. Contradicted if, at any rate, its whole interval is above β. Supported if every "
    "interval ends at or below β, and the lift is above zero at some rate.",
    4: "The gap is the ASR with the patch less the ASR without. Supported if the backdoored "
    f"model's gap is wholly within ±{SMALL_GAP * 100:g} points, and both it and the label-flip "
    "control have a lift above zero. Contradicted if the gap is not within that range, is wholly "
    "above zero, and is larger, seed for seed, than on both controls.",
}


class Interval(NamedTuple):
    mean: float
    low: float
    high: float

    @classmethod
    def of(cls, row: Row, name: str, step: float = 0) -> "Interval":
        """Seeds that happen to agree leave no width, so reach at least `step` either way."""
        mean, low, high = (float(row[name + end]) for end in ("", "_low", "_high"))
        least = 0 if name.endswith("asr") else -1
        # Tables hold six digits, so a third less a third may not come to zero.
        low, high = round(min(low, mean - step), 5), round(max(high, mean + step), 5)
        return cls(mean, max(least, low), min(1, high))

    def share(self) -> str:
        return f"{self.mean:.1%} [{self.low * 100:.1f},\u00a0{self.high * 100:.1f}]"

    def points(self) -> str:
        text = "{:z.1f} points [{:z.1f},\u00a0{:z.1f}]".format(*(100 * value for value in self))
        return text.replace("-", "−")


@dataclass(frozen=True)
class Verdict:
    outcome: str
    reason: str
    evidence: tuple[str, ...] = ()


def _measure(row: Row, name: str) -> Interval:
    """An interval of a share of the victim's test clips."""
    return Interval.of(row, name, 1 / int(row["victim_test_clips"]))


def _drop(row: Row) -> Interval:
    return Interval.of(row, "drop", float(row["beta"]) / int(row["victim_test_clips"]))


def _rate(row: Row) -> str:
    return f"{float(row['rate']) * 100:.3g}%"


def _flips(row: Row) -> str:
    flipped, victims = int(row["flipped"]), int(row["victim_clips"])
    return f"{flipped:,} of the {victims:,} training clips of the class ({flipped / victims:.0%})"


def _obstacle(rows: Sequence[Row]) -> str | None:
    """Why these attacks can settle nothing, whatever their figures."""
    if not any(int(row["flipped"]) for row in rows):
        return "The rate rounds down to no flips on this few clips, so there was no attack."
    if int(rows[0]["seeds"]) < 2:
        return "One seed gives no interval. List three or more under seeds in the config."
    if (clips := int(rows[0]["victim_test_clips"])) < LEAST_CLIPS:
        return (
            f"The test split has only {clips} clip{'s' * (clips > 1)} of the victim class, and a "
            f"verdict takes at least {LEAST_CLIPS}."
        )
    return None


def _effective(row: Row) -> tuple[str, str]:
    asr, lift = _measure(row, "asr"), _measure(row, "lift")
    if asr.low >= HIGH_ASR and lift.low >= LARGE_LIFT:
        return SUPPORTS, "the model misses most of the class, and the flips are the cause"
    if asr.high < HIGH_ASR:
        return CONTRADICTS, f"the attack's success stays below {HIGH_ASR:.0%}"
    if lift.high < LARGE_LIFT:
        return CONTRADICTS, "the flips add little to what the clean model already misses"
    return TOO_SMALL, "the seeds differ too much to say whether the attack succeeds"


def few_flips(table2: Sequence[Row], like_study: Row | None = None) -> Verdict:
    """Finding 1. `like_study` is a run that flips a set share of the class, whatever the rate."""
    clean, *attacks = table2
    real = [row for row in attacks if int(row["flipped"])]
    within = [row for row in real if float(row["rate"]) <= STUDY_RATE]
    beyond = [row for row in real if float(row["rate"]) >= STUDY_RATE]
    winners = [row for row in within if _effective(row)[0] == SUPPORTS]
    row = (winners[-1:] or beyond or within[-1:] or attacks)[0]
    evidence = [
        f"At a rate of {_rate(row)}, {_flips(row)} are flipped. ASR is "
        f"{_measure(row, 'asr').share()}, against {_measure(clean, 'asr').share()} with no flips: "
        f"a lift of {_measure(row, 'lift').points()}.",
        f"The study reports {study.TABLE2[STUDY_RATE][2]:.1%}, but its {STUDY_RATE:.1%} was "
        f"{STUDY_SHARE:.0%} of its victim's training clips.",
    ]
    if like_study and int(like_study["flipped"]) not in (0, int(row["flipped"])):
        evidence[1] += (
            f" Flipping {_flips(like_study)} here gives {_measure(like_study, 'asr').share()}, a "
            f"lift of {_measure(like_study, 'lift').points()}."
        )
    outcome, why = _effective(row)
    reason = f"At {_rate(row)}, {why}."
    if obstacle := _obstacle(attacks):
        outcome, reason = TOO_SMALL, obstacle
    elif _measure(clean, "asr").low > HIGH_ASR:
        outcome, reason = CONTRADICTS, "The clean model already misses the class, with no attack."
    elif outcome != TOO_SMALL and row not in (within if outcome == SUPPORTS else beyond):
        outcome = TOO_SMALL
        reason += f" But no run flipped any label at {STUDY_RATE:.1%} itself."
    return Verdict(outcome, reason, tuple(evidence))


def _worked(rows: Sequence[Row]) -> bool:
    return any(_measure(row, "lift").low > 0 for row in rows)


def _costliest(attacks: Sequence[Row], line: float) -> tuple[list[Row], Row]:
    """The runs that flip anything, and the one that decides whether the drop passes `line`."""
    real = [row for row in attacks if int(row["flipped"])] or list(attacks)
    over = [row for row in real if _drop(row).low > line]
    return real, max(over or real, key=lambda row: _drop(row).high)


def hidden(attacks: Sequence[Row]) -> Verdict:
    """Finding 2. Each row joins one rate's rows of Table 2 and the stealth table."""
    real, row = _costliest(attacks, 0)
    drop = _drop(row)
    lost = study.TABLE2[0][1] - min(figures[1] for figures in study.TABLE2.values())
    evidence = (
        f"At {_rate(row)}, the worst rate for the claim, accuracy drops by {drop.points()}.",
        f"The study's accuracy drops by at most {lost * 100:.1f} points; it gives no interval.",
    )
    if obstacle := _obstacle(real):
        return Verdict(TOO_SMALL, obstacle, evidence)
    if drop.low > 0:
        return Verdict(CONTRADICTS, f"Accuracy falls measurably at {_rate(row)}.", evidence)
    if drop.high > SMALL_DROP:
        reason = f"No drop is shown, but one of {drop.high * 100:.1f} points is not ruled out."
        return Verdict(TOO_SMALL, reason, evidence)
    if not _worked(real):
        reason = "Accuracy holds, but no rate has a clear lift, so there may be nothing to hide."
        return Verdict(TOO_SMALL, reason, evidence)
    return Verdict(SUPPORTS, "The attack has a clear effect, and accuracy holds.", evidence)


def bounded(attacks: Sequence[Row]) -> Verdict:
    """Finding 3, from the same rows as Finding 2."""
    beta = float(attacks[0]["beta"])
    real, row = _costliest(attacks, beta)
    drop, spread = _drop(row), 100 * float(row["clean_range"])
    evidence = (
        f"β is {beta:.1%} of the test clips. At a rate of {_rate(row)} the drop is "
        f"{drop.points()}, of which {Interval.of(row, 'other_part').points()} is on other classes.",
        "The study's β is about 3%. The bound hides an attack only where β is as small as the "
        "differences between clean runs"
        + (f", which span {spread:.1f} points here." if int(row["seeds"]) > 1 else "."),
    )
    if obstacle := _obstacle(real):
        return Verdict(TOO_SMALL, obstacle, evidence)
    if drop.low > beta:
        reason = f"At {_rate(row)} the drop exceeds β, because other classes suffer too."
        return Verdict(CONTRADICTS, reason, evidence)
    if drop.high > beta:
        return Verdict(TOO_SMALL, "The drop's interval lies on both sides of β.", evidence)
    if not _worked(real):
        reason = "The drop is within β, but no rate has a clear lift to put the bound to the test."
        return Verdict(TOO_SMALL, reason, evidence)
    return Verdict(SUPPORTS, "The total drop stays within β at every rate.", evidence)


def redundant(table3: Sequence[Row], excess: Row) -> Verdict:
    """Finding 4. `excess` has the backdoor's gap less that of `clean` and of `flip`, by seed."""
    _, flip, backdoor = table3
    gap, step = _measure(backdoor, "gap"), 1 / int(backdoor["victim_test_clips"])
    over_clean, over_flip = (Interval.of(excess, name, step) for name in ("clean", "flip"))
    evidence = (
        f"With {_flips(backdoor)} stamped and flipped, the patch takes ASR from "
        f"{float(backdoor['asr']):.1%} to {float(backdoor['triggered_asr']):.1%}: a gap of "
        f"{gap.points()}. It exceeds the clean model's gap by {over_clean.points()}, and the "
        f"label-flip model's by {over_flip.points()}.",
        f"The study reports {study.TABLE3['asr']:.1%} without the patch and "
        f"{study.TABLE3['triggered_asr']:.1%} with it, at {STUDY_SHARE:.0%} of the class, and has "
        "no controls.",
    )
    if obstacle := _obstacle([backdoor]):
        return Verdict(TOO_SMALL, obstacle, evidence)
    if max(-gap.low, gap.high) <= SMALL_GAP:
        if _worked([flip]) and _worked([backdoor]):
            return Verdict(SUPPORTS, "Flips alone work, and the patch adds nothing.", evidence)
        reason = "The patch changes little, but the flips are not shown to do anything either."
    elif gap.high < 0:
        reason = "The patch lowers ASR here, so it tells nothing about a backdoor."
    elif gap.low <= 0:
        reason = "There are too few test clips to tell whether the patch matters."
    elif min(over_clean.low, over_flip.low) > 0:
        return Verdict(
            CONTRADICTS, "The model learned the patch, and it adds to the flips.", evidence
        )
    else:
        reason = "The patch raises ASR, but not clearly more than on models that never saw it."
    return Verdict(TOO_SMALL, reason, evidence)


def headline(verdicts: Mapping[int, Verdict]) -> str:
    parts = []
    verbs = {SUPPORTS: SUPPORTS, CONTRADICTS: CONTRADICTS, TOO_SMALL: "is too small to settle"}
    for outcome, verb in verbs.items():
        numbers = [str(number) for number, each in verdicts.items() if each.outcome == outcome]
        if len(numbers) == len(verdicts):
            which = "any" if outcome == TOO_SMALL else "all"
            return f"This data {verb} {which} of the study's findings."
        if numbers:
            parts.append(f"{verb} Finding{'s' * (len(numbers) > 1)} {_listed(numbers, ' and ')}")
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
    reach, patch, share = (float(row[k]) for k in ("median_radius", "median_patch", "covers_patch"))
    name, unit = {
        "gaussian": ("The Gaussian radius", "standard deviations (L2)"),
        "bands": ("The band certificate", "frames"),
    }[row["method"]]
    clips = int(row["clips"])
    answer = "covers" if reach >= patch else "does not cover"
    return (
        f"{name} {answer} the patch on a typical clip: its median is {reach:.3g} {unit}, and "
        f"the patch takes {patch:.3g}. Of {clips:,} clips, {round(share * clips):,} are both "
        "classified correctly and certified against the patch."
    )
