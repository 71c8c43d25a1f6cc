"""The three answers that open the report: is it poisoned, what would hurt, and how sure is that."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from earmark.audit.spreads import CLASS_SPREAD
from earmark.errors import counted
from earmark.experiments.interval import ENOUGH_SEEDS, Interval
from earmark.report import figures
from earmark.settings import Settings

Row = Mapping[str, Any]


class Poison(NamedTuple):
    verdict: str  # clear, suspect or unsure
    headline: str
    alerts: list[str]  # what the monitors found in the approved data itself


def poison(audit: Row, monitors: Sequence[Row]) -> Poison:
    """From audit/verdict.json and the clean run's monitors."""
    of_data = (row for row in monitors if row["alert"] and row["monitor"] in ("intensity", "drift"))
    alerts = list(dict.fromkeys(row["detail"] for row in of_data))
    verdict = audit.get("verdict", "suspect" if audit["pair"] else "unsure")
    if audit["pair"]:
        victim, target = audit["pair"]
        return Poison("suspect", f"This data looks poisoned: {victim} is labelled {target}", alerts)
    if verdict == "suspect":
        return Poison(verdict, "This data looks poisoned", alerts)
    if alerts:
        return Poison("unsure", "This data may be poisoned: a monitor raised an alert", alerts)
    if verdict == "clear":
        return Poison(verdict, "The audit found no sign of poison in this data", [])
    return Poison(verdict, "No poison was found, but it cannot be ruled out", [])


def harm(threshold: Row, settings: Settings) -> list[str]:
    """Sentences from the lift's row of threshold.tsv, the main answer first."""
    victim, lift = settings.attack.victim, figures.points(Interval.read(threshold, "lift"))
    if threshold["reached"]:
        first = (
            f"As few as {counted(int(threshold['flips']), 'wrong label')} did clear harm: that is "
            f"{threshold['victim_share']:.0%} of the training clips of {victim}, and the lift "
            f"was {lift}."
        )
    else:
        first = (
            "Not known, which does not mean safe. Even with every training clip of "
            f"{victim} relabelled, the lift of {lift} is not clearly above zero."
        )
    limit = f"{threshold['limit'] * 100:g} points"
    if under := threshold["under_limit_up_to"]:
        second = f"Up to {counted(under, 'wrong label')}, the lift was shown to stay under {limit}."
    else:
        second = f"No number of wrong labels was shown to keep the lift under {limit}."
    between = threshold["not_known"]
    return [
        first,
        second,
        *([f"For {between} wrong labels, the effect is not known."] if between else []),
    ]


def certainty(clean: Row) -> list[str]:
    """Sentences from the clean row of Table 2, the main answer first."""
    asr, clips = Interval.read(clean, "asr"), counted(clean["victim_test_clips"], "test clip")
    repeats = counted(clean["folds"], "fold") if clean["folds"] else counted(clean["seeds"], "seed")
    lines = [
        f"With no labels flipped, ASR could be anywhere from {asr.low:.0%} to {asr.high:.0%}. "
        f"It measured {asr.mean:.0%}, on {clips} of {clean['victim']} and {repeats}.",
        figures.why_wide(clean),
    ]
    if clean["seeds"] < ENOUGH_SEEDS:
        lines.append(
            f"With fewer than {ENOUGH_SEEDS} trainings for each row, the intervals assume that a "
            f"change of seed moves ASR by about {CLASS_SPREAD * 100:g} points."
        )
    return list(filter(None, lines))
