"""The fewest flips that have an effect, from the counts that the search has tried."""

from collections.abc import Callable

import polars as pl

from earmark import tables
from earmark.experiments.results import Results
from earmark.experiments.search import fewest
from earmark.tsv import Row

START = "threshold/start.tsv"


def thresholds(results: Results) -> pl.DataFrame:
    """Search for both thresholds, reading threshold/count-N.tsv for each count that it needs."""
    settings = results.settings
    known = {row["flipped"]: row for row in results.rows(START)}
    victims, clips = known[0]["victim_clips"], known[0]["clips"]
    criteria: dict[str, Callable[[Row], bool]] = {
        "lift above zero": lambda row: row["lift_low"] > 0,
        f"ASR of {settings.threshold.asr:g}": lambda row: row["asr"] >= settings.threshold.asr,
    }

    def search(criterion: str) -> Row:
        def passes(count: int) -> bool:
            if count not in known:
                (known[count],) = results.rows(f"threshold/count-{count}.tsv")
            return criteria[criterion](known[count])

        before = len(known)
        fails_at, flips = fewest(passes, list(known), victims, settings.threshold.tolerance)
        measured = known[victims if flips is None else flips]
        return {
            "criterion": criterion,
            "reached": flips is not None,
            "flips": "not reached" if flips is None else str(flips),
            "fails_at": fails_at,
            "rate": None if flips is None else flips / clips,
            "victim_share": None if flips is None else flips / victims,
            **{key: float(v) for key, v in measured.items() if key.startswith(("asr", "lift"))},
            "trainings": (len(known) - before) * len(settings.seeds),
        }

    return tables.of_rows(map(search, criteria))
