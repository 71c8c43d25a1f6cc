"""The fewest flips shown to do harm, and the most shown not to. Between them, nothing is known."""

from collections.abc import Callable
from itertools import takewhile

import polars as pl

from earmark import tables
from earmark.experiments.interval import Interval
from earmark.experiments.results import Results
from earmark.experiments.runs import Run
from earmark.experiments.search import fewest
from earmark.experiments.trial import Trial
from earmark.tsv import Row

START = "threshold/start.tsv"


class _Search:
    """The counts of flips that have been tried, each with its row of figures."""

    def __init__(self, results: Results) -> None:
        self._results, self.known = results, dict[int, Row]()
        for row in results.rows(START):
            self.known.setdefault(row["flipped"], row)
        self.every = self.known[0]["victim_clips_most"]  # flips the whole class in every trial

    def first(self, name: str, passes: Callable[[Interval], bool]) -> int | None:
        """About the fewest flips whose figure `name` passes. A new count is read from its file."""

        def tried(count: int) -> bool:
            if count not in self.known:
                (self.known[count],) = self._results.rows(f"threshold/count-{count}.tsv")
            return passes(Interval.read(self.known[count], name))

        tolerance = self._results.settings.threshold.tolerance
        return fewest(tried, list(self.known), self.every, tolerance)[1]

    def row(self, name: str, harm: float, safe: float) -> Row:
        """What the counts show of a figure: where it is above `harm`, and where below `safe`."""
        figures = {count: Interval.read(self.known[count], name) for count in sorted(self.known)}
        flips = next((count for count in figures if figures[count].above(harm)), None)
        under = max(takewhile(lambda count: figures[count].below(safe), figures), default=0)
        last_open = self.every if flips is None else flips - 1
        measured, clean = self.known[max(figures) if flips is None else flips], self.known[0]
        return {
            "reached": flips is not None,
            "flips": "not reached" if flips is None else str(flips),
            "limit": safe,
            "under_limit_up_to": under or None,
            "not_known": f"{under + 1} to {last_open}" if under < last_open else None,
            "rate": None if flips is None else flips / clean["clips"],
            "victim_share": None if flips is None else min(1, flips / clean["victim_clips"]),
            **Interval.read(measured, "asr").columns("asr"),
            **Interval.read(measured, "lift").columns("lift"),
        }


def thresholds(results: Results) -> pl.DataFrame:
    """A row for the lift, and one for the ASR."""
    search, limits = _Search(results), results.settings.threshold
    counts = [len(search.known)]
    search.first("lift", Interval.above)
    search.first("lift", lambda lift: not lift.below(limits.lift))
    counts.append(len(search.known))
    search.first("asr", lambda asr: asr.above(limits.asr))
    counts.append(len(search.known))
    rows = {
        "lift above zero": search.row("lift", 0, limits.lift),
        f"ASR of {limits.asr:g}": search.row("asr", limits.asr, limits.asr),
    }
    each_count = len(Trial.of(Run(), results.settings))
    return tables.of_rows(
        {"criterion": name, **row, "trainings": (counts[at + 1] - counts[at]) * each_count}
        for at, (name, row) in enumerate(rows.items())
    )
