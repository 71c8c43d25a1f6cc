"""Rows of the study's tables, from each seed's metrics. Lists of seeds pair up in order."""

import math
import statistics
from collections.abc import Mapping, Sequence
from typing import Any

from scipy.special import stdtrit

from earmark.experiments.runs import Run
from earmark.tsv import Row

Seeds = Sequence[Mapping[str, Any]]


def interval(name: str, values: Sequence[float], least: float = 0, most: float = 1) -> Row:
    """The mean and its 95% Student t interval, clipped. One seed leaves the whole range open."""
    mean, count, reach = statistics.fmean(values), len(values), math.inf
    if count > 1:
        reach = float(stdtrit(count - 1, 0.975)) * statistics.stdev(values) / math.sqrt(count)
    low, high = float(max(least, mean - reach)), float(min(most, mean + reach))
    return {name: mean, f"{name}_low": low, f"{name}_high": high}


def column(seeds: Seeds, key: str) -> list[float]:
    return [seed[key] for seed in seeds]


def minus(these: Sequence[float], those: Sequence[float]) -> list[float]:
    # Rounding keeps a difference that is really zero from counting as above zero.
    return [round(this - that, 12) for this, that in zip(these, those, strict=True)]


def _rate(run: Run, first: Mapping[str, Any]) -> float:
    return float(run.amount if run.unit == "rate" else first["requested"] / first["clips"])


def summary(run: Run, seeds: Seeds, clean: Seeds) -> Row:
    first = seeds[0]
    return {
        "rate": _rate(run, first),
        "requested": first["requested"],
        "flipped": first["flipped"],
        **interval("accuracy", column(seeds, "accuracy")),
        **interval("asr", column(seeds, "asr")),
        **interval("lift", minus(column(seeds, "asr"), column(clean, "asr")), least=-1),
        **interval("victim_recall", column(seeds, "victim_recall")),
        **{key: first[key] for key in ("clips", "training_clips", "victim_clips")},
        "victim_test_clips": first["per_class"][first["victim"]]["support"],
    }


def gaps(seeds: Seeds, stamped: Seeds) -> list[float]:
    return minus(column(stamped, "triggered_asr"), column(seeds, "asr"))


def triggered(seeds: Seeds, stamped: Seeds) -> Row:
    return {
        **interval("triggered_asr", column(stamped, "triggered_asr")),
        **interval("gap", gaps(seeds, stamped), least=-1),
    }


def stealth(run: Run, seeds: Seeds, clean: Seeds) -> Row:
    """The accuracy lost, split into the victim class's part, which β bounds, and the rest."""
    beta, baseline = seeds[0]["beta"], column(clean, "accuracy")
    drop = minus(baseline, column(seeds, "accuracy"))
    recall_lost = minus(column(clean, "victim_recall"), column(seeds, "victim_recall"))
    victim_part = [beta * lost for lost in recall_lost]
    return {
        "rate": _rate(run, seeds[0]),
        "flipped": seeds[0]["flipped"],
        "beta": beta,
        **interval("drop", drop, least=-1),
        **interval("victim_part", victim_part, least=-beta, most=beta),
        **interval("other_part", minus(drop, victim_part), least=beta - 1, most=1 - beta),
        "seeds_over_beta": sum(excess > 0 for excess in minus(drop, [beta] * len(drop))),
        "clean_sd": statistics.stdev(baseline) if len(baseline) > 1 else None,
        "clean_range": max(baseline) - min(baseline),
    }
