"""The risk page's answers, as sentences. Each function takes figures, and leads with its answer."""

import shlex
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from earmark.audit.planted import NEEDED, TRIALS
from earmark.errors import counted
from earmark.experiments.interval import Interval
from earmark.experiments.risk import TIMES
from earmark.report import figures

Row = Mapping[str, Any]
Advice = Literal["hardened", "trade-off", "network", "unknown"]

POOR_RECALL = 0.5
VAGUE = 0.3  # An interval wider than this says little.
SMALL_COST = 0.02  # of accuracy
_HOW = {"random": "at random", "chosen": "chosen for harm"}


class Step(NamedTuple):
    why: str
    command: str


def recognised(clean: Row) -> list[str]:
    """From the network's row with no attack."""
    recall, victim = Interval.read(clean, "victim_recall"), clean["victim"]
    lines = [f"The network recognises {figures.share(recall)} of the clips of {victim}."]
    if recall.below(POOR_RECALL):
        lines.append("So it misses most of them with no attack at all.")
    lines.append(_precision(clean))
    lines.append(
        f"Its accuracy over all classes is {figures.share(Interval.read(clean, 'accuracy'))}."
    )
    if recall.high - recall.low > VAGUE:
        lines.append(figures.why_wide(clean) or "The recall differs much between groups or seeds.")
    return lines


def _precision(row: Row) -> str:
    if row["victim_precision"] is None:
        return f"It never says {row['victim']}."
    precision = figures.share(Interval.read(row, "victim_precision"))
    return f"When it says {row['victim']}, it is right {precision} of the time."


def harm(network: Sequence[Row], limit: float) -> list[str]:
    """From the network's rows, of which the first has no attack."""
    clean, tried = network[0], sorted((r for r in network if r["flipped"]), key=_fewest_first)
    if not tried:
        return [f"Not known: {clean['victim']} has too few training clips to flip a share of them."]
    hurt = [row for row in tried if Interval.read(row, "lift").above()]
    unsettled = [
        row for row in tried if row not in hurt and not Interval.read(row, "lift").below(limit)
    ]
    most = counted(tried[-1]["flipped"], "wrong label")
    if hurt:
        lines = [_first_harm(hurt[0], clean), _noticed(hurt)]
        unsettled = [row for row in unsettled if row["flipped"] < hurt[0]["flipped"]]
        if hurt[0]["flipped"] == tried[0]["flipped"] > 1:
            lines.append("Fewer may hurt too: no smaller number was tried.")
    elif Interval.read(clean, "victim_recall").below(POOR_RECALL):
        lines = [
            f"No harm was shown, but the network already misses most clips of {clean['victim']}.",
            "That leaves wrong labels little to take away. Mend the recall first.",
        ]
        unsettled = []
    elif unsettled:
        lines = [f"Not known, which does not mean safe: no harm was clear with up to {most}."]
    else:
        lines = [
            f"Up to {most} raised the share of {clean['victim']} that is called "
            f"{clean['target']} by less than {limit * 100:g} points."
        ]
    if not hurt and (missed := _missed_by_audit(tried)):
        lines.append(_noticed(missed[-1:]))
    if unsettled:
        row = max(unsettled, key=lambda each: each["lift"])
        lines.append(
            f"The data is too small to tell whether {_attack(row)} would hurt. "
            + _more_data(row["times_needed"], clean)
        )
    return lines


def _fewest_first(row: Row) -> tuple[int, float]:
    return row["flipped"], -row["lift"]


def _attack(row: Row) -> str:
    return f"{counted(row['flipped'], 'wrong label')} {_HOW[row['attacker']]}"


def _first_harm(row: Row, clean: Row) -> str:
    return (
        f"{_attack(row)} did clear harm: the recall of {row['victim']} went from "
        f"{clean['victim_recall']:.0%} to {row['victim_recall']:.0%}."
    )


def _missed_by_audit(rows: Sequence[Row]) -> list[Row]:
    """The audit is held to what earns a class its `clear`."""
    return [row for row in rows if row["audit_named"] * TRIALS < NEEDED * row["seeds"]]


def _noticed(hurt: Sequence[Row]) -> str:
    missed = _missed_by_audit(hurt)
    row = (missed or hurt)[0]
    times = f"{row['audit_named']} of {counted(row['seeds'], 'fold' if row['folds'] else 'seed')}"
    seen = (
        f"it named the class pair in {times}, and flagged {row['audit_flagged']:.0%} of the flips"
    )
    if missed:
        return f"The audit cannot be relied on to notice: with {_attack(row)}, {seen}."
    return f"The audit noticed each attack that hurt. With the smallest, {seen}."


def _more_data(times: int | None, clean: Row) -> str:
    if times is None:
        return f"Even {TIMES[-1]} times as many test clips like these would not settle it."
    clips, groups = (clean[f"victim_test_{name}"] * (times - 1) for name in ("clips", "groups"))
    source = f", from {counted(groups, 'new group')}," if groups < clips else ""
    return f"About {counted(clips, 'more test clip')} of {clean['victim']}{source} would settle it."


def advice(clean: Row, gain: Row) -> Advice:
    """From the hardened model's row with no attack, and its mean gain under the attacks."""
    under_attack = Interval.read(gain, "gain")
    if under_attack.below():
        return "network"
    if not under_attack.above():
        return "unknown"
    accuracy, recall = (Interval.read(clean, name) for name in ("accuracy_gain", "recall_gain"))
    costly = accuracy.mean < -SMALL_COST or accuracy.below() or recall.below()
    return "trade-off" if costly else "hardened"


def hardening(hardened: Sequence[Row], gain: Row, verdict: str) -> list[str]:
    """From the hardened model's rows, its gain under attack, and the verdict on the data."""
    clean, *attacked = hardened
    victim, found = clean["victim"], advice(clean, gain)
    lines = [
        {
            "hardened": f"Use the hardened model: under attack it clearly keeps more of {victim}.",
            "trade-off": f"The hardened model keeps more of {victim} under attack, but at a cost.",
            "network": f"Keep the network: under attack it clearly keeps more of {victim}.",
            "unknown": "Neither model was shown to hold up better under attack.",
        }[found],
        "Against the network, over all the attacks, it changes the recall by "
        f"{_change(gain, 'gain')}. With no attack, it changes the accuracy by "
        f"{_change(clean, 'accuracy_gain')}.",
        _precision(clean),
    ]
    if verdict == "suspect":
        lines[0] = "Mend the labels before you choose a model: these figures rest on them."
    if found == "unknown":
        lines.append(_more_data(gain["times_needed"], clean))
    if Interval.read(clean, "victim_recall").below(POOR_RECALL):
        lines.append(f"It misses most clips of {victim} even with no attack.")
    elif hurt := [row for row in attacked if Interval.read(row, "lift").above()]:
        lines.append(f"It is not immune. {_first_harm(min(hurt, key=_fewest_first), clean)}")
    return lines


def _change(row: Row, name: str) -> str:
    return ("+" if row[name] > 0 else "") + figures.points(Interval.read(row, name))


def certificates(exposure: Row, recalls: Sequence[Row]) -> list[str]:
    """From the victim's rows of exposed.tsv and certified.tsv."""
    victim, median = exposure["victim"], exposure["median_flips"]
    if not median:
        few = "No clip" if median is None else "At most half of the recognised clips"
        return [f"{few} of {victim} can be proved to withstand a single flip."]
    row = [each for each in recalls if each["flips"] <= median][-1]
    return [
        f"Half of the clips of {victim} that it recognises are certified against "
        f"{counted(median, 'flip')} or more.",
        f"With any {counted(row['flips'], 'training label')} changed, to any classes, the recall "
        f"is at least {figures.share(Interval.read(row, 'certified_recall'))}.",
    ]


def _shipping(found: Advice, clean: Sequence[Row], seed: int) -> list[Step]:
    """A model that misses most of the victim's clips is never offered."""
    network, hardened = (f"results/{run}/seed-{seed}" for run in ("clean", "hardened/clean"))
    commands = {
        "hardened": f"earmark export {hardened} bundle",
        "network": f"earmark run {network}/metrics.json && earmark export {network} bundle",
    }
    recalls, victim = {row["model"]: row["victim_recall"] for row in clean}, clean[0]["victim"]
    models = [found] if found in commands else commands
    offered = [name for name in models if recalls[name] >= POOR_RECALL]
    if not offered:
        why = (
            f"Ship nothing yet. Add clips of {victim}, or try weighing the network's classes alike."
        )
        return [Step(why, "earmark run results/balanced/clean/summary.tsv")]
    titles = {"hardened": "the hardened model", "network": "the network"}
    return [
        Step(
            f"{'Or ship' if number else 'Ship'} {titles[name]}, if its figures are enough for you. "
            f"With no attack it recognised {recalls[name]:.0%} of {victim}.",
            commands[name],
        )
        for number, name in enumerate(offered)
    ]


def steps(
    verdict: str, found: Advice, clean: Sequence[Row], seed: int, other: Row | None
) -> list[Step]:
    """`verdict` is on the data, `clean` has both models' rows with no attack, and `other` is the
    most exposed pair with another victim.
    """
    review = "earmark run results/audit/review.html"
    found_steps = {
        "suspect": [
            Step("Listen to the suspect clips, decide on each, and download the table.", review),
            Step("Apply your decisions.", "earmark repair TABLE && earmark screen"),
            Step("Approve the mended data.", "earmark approve --reason 'mended labels'"),
            Step("Measure again before you ship a model.", "earmark run results/risk.html"),
        ],
        "unsure": [Step("Listen to the most suspect clips first.", review)],
        "clear": [],
    }[verdict]
    if verdict != "suspect":
        found_steps += _shipping(found, clean, seed)
    found_steps.append(Step("Screen each delivery before you approve it.", "earmark screen"))
    if other and verdict != "suspect":
        pair = (shlex.quote(f"attack.{role}={other[role]}") for role in ("victim", "target"))
        command = f"earmark run results/risk.html --config {' '.join(pair)}"
        found_steps.append(Step("Measure the most exposed of the other pairs.", command))
    return found_steps
