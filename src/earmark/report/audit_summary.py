"""The label audit's verdict in sentences, which the terminal and both pages show alike."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import polars as pl

from earmark.audit.planted import NEEDED, SHARE, TRIALS
from earmark.audit.verdicts import FEW_CLIPS

Json = Mapping[str, Any]

MOST_NAMES = 5
_ATTACKS = {
    "flip": "random flips",
    "chosen": "flips chosen for harm",
    "supplier": "a supplier's flips",
    "cluster": "a flipped cluster",
    "lookalike": "flipped lookalikes",
}
_SPLITS = {"train": "training", "val": "validation", "test": "test"}


def in_words(verdict: Json, page: str | None = "results/audit/review.html") -> dict[str, Any]:
    """The verdict with a `summary`, whose first sentence is the headline, and an `explanation`
    for each class. `page` is where the reader is sent to listen, if anywhere.
    """
    classes = {
        name: {**each, "explanation": _explanation(name, each, verdict)}
        for name, each in verdict["classes"].items()
    }
    return {**verdict, "summary": list(_summary(verdict, page)), "classes": classes}


def copies(duplicates: pl.DataFrame) -> dict[str, Any]:
    """How many pairs of near-duplicates there are, cross the split and disagree in label."""
    pairs = len(duplicates)
    across = int((duplicates["split"] != duplicates["other_split"]).sum())
    disagree = int((duplicates["label"] != duplicates["other_label"]).sum())
    summary = (
        f"Pairs of clips that hold the same sound: {pairs:,}. Of those, {across:,} cross the "
        f"split and {disagree:,} disagree in label. See results/audit/duplicates.tsv."
        if pairs
        else "No two clips were found to hold the same sound."
    )
    return {"pairs": pairs, "cross_split": across, "disagree": disagree, "summary": summary}


def _summary(verdict: Json, page: str | None) -> Iterator[str]:
    classes = verdict["classes"]
    yield f"Label audit: {verdict['verdict']}."
    named = [pair for pair in verdict["pairs"] if pair["named"]]
    yield from map(_attack, named[:MOST_NAMES])
    if len(named) > MOST_NAMES:
        yield f"verdict.json lists {len(named) - MOST_NAMES:,} more such findings."
    flags = f"{verdict['flagged']:,} of {verdict['clips']:,} clips are flagged"
    if named:
        yield f"{flags}. Listen to them in {page}." if page else f"{flags}."
    elif verdict["verdict"] == "clear":
        yield f"No class pair looks attacked, and {flags}."
    else:
        yield f"No attack was found and {flags}, but one cannot be ruled out."
    for reason in ("flags", "drift", "missed", "few_clips"):
        if names := [name for name, each in classes.items() if each["reason"] == reason]:
            yield f"Unsure of {listed(names)}: {_doubt(reason, verdict)}"
    if clear := {name: each for name, each in classes.items() if each["verdict"] == "clear"}:
        if len(clear) < len(classes):
            yield f"Clear: {listed(clear)}."
        yield "To test the audit, wrong labels were planted in a copy of each clear class."
        yield from _power(clear)


def _explanation(name: str, found: Json, verdict: Json) -> str:
    if found["verdict"] == "clear":
        return " ".join(_power({name: found}))
    pairs = [pair for pair in verdict["pairs"] if name in (pair["victim"], pair["target"])]
    if found["verdict"] == "suspect":
        return " ".join(_attack(pair) for pair in pairs if pair["named"])
    doubt = _doubt(found["reason"], {**verdict, "pairs": pairs})
    return doubt[0].upper() + doubt[1:]


def _attack(pair: Json) -> str:
    chance = "p < 0.001" if pair["p"] < 0.001 else f"p = {pair['p']:.2g}"
    return (
        f"{pair['victim']} → {pair['target']} looks attacked: an estimated {pair['rate']:.0%} of "
        f"the first class's {_SPLITS[pair['split']]} clips carry the second's label ({chance})."
    )


def _doubt(reason: str, verdict: Json) -> str:
    """Why a class is unsure, and what would help."""
    better_ears = (
        "another audit.encoder"
        if verdict["encoder_sha256"]
        else "a pretrained model in audit.encoder, such as openai/whisper-tiny"
    )
    if reason == "flags":
        return "many labels are flagged, though no pair is named. Review those clips."
    if reason == "drift":
        pair = next(pair for pair in verdict["pairs"] if pair["doubtful"])
        return (
            f"a set of clips labelled {pair['target']} sounds like {pair['victim']}. A supplier's "
            "flips would, but so may an honest speaker or site. Listen to the most suspect clips, "
            f"or try {better_ears}."
        )
    if reason == "few_clips":
        return (
            f"with under {FEW_CLIPS} training clips, flips planted in {SHARE:.0%} of a class were "
            f"too often missed. More clips would help, and so may {better_ears}."
        )
    return (
        f"flips planted in {SHARE:.0%} of a class were too often missed, because the audit cannot "
        f"tell the classes apart well enough. Try {better_ears}, or clips from more sources."
    )


def _power(classes: Mapping[str, Json]) -> Iterator[str]:
    """What was caught in all of these clear classes, and what was missed in any."""
    attackers = dict.fromkeys(name for each in classes.values() for name in each["planted"])
    caught, missed = [], []
    for attacker in attackers:
        shares = {
            name: each["planted"][attacker]["least_share"]
            for name, each in classes.items()
            if attacker in each["planted"]
        }
        if unseen := [name for name, share in shares.items() if share is None]:
            missed.append(_ATTACKS[attacker] + _where(unseen, classes))
        else:
            caught.append(f"{_ATTACKS[attacker]} in {max(shares.values()):.0%}")
    in_test = {name: each["planted_in_test"] for name, each in classes.items()}
    if unseen := [name for name, each in in_test.items() if each and not each["least_share"]]:
        missed.append("flips of the test clips alone" + _where(unseen, classes))
    yield f"At least {NEEDED} times in {TRIALS}, it caught {', '.join(caught)} of the class."
    if missed:
        yield f"At {SHARE:.0%} of the class, it would have missed {'; '.join(missed)}."
    if "supplier" not in attackers:
        yield "Without groups, a supplier's flips could not be tried."


def _where(names: Sequence[str], classes: Mapping[str, Json]) -> str:
    return "" if len(names) == len(classes) else f" ({listed(names)})"


def listed(names: Iterable[str], what: str = "classes") -> str:
    """Such as "a, b and c". Of many names only the first are given, and the rest are counted."""
    *shown, last = names
    if len(shown) >= MOST_NAMES:
        shown, last = shown[: MOST_NAMES - 1], f"{len(shown) - MOST_NAMES + 2:,} more {what}"
    return f"{', '.join(shown)} and {last}" if shown else last
