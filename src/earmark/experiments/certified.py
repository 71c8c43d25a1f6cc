"""What the hardened model's certificates come to, for each class."""

import numpy as np
import polars as pl

from earmark import tables
from earmark.experiments.interval import Interval
from earmark.experiments.results import Results
from earmark.experiments.runs import Run

FLIPS = 0, 1, 2, 3, 5, 10, 20, 50, 100, 200, 500, 1000


def _certified_clips(results: Results, run: Run) -> pl.DataFrame:
    """A row for each trial and clip with a certificate. `flips` is null where it was wrong."""
    rows = (
        {"trial": number, "id": name, "said": trial["predictions"][name], **found}
        for number, trial in enumerate(results.of_trials(run))
        for name, found in trial["certificates"].items()
    )
    right = pl.col("said") == pl.col("label")
    return (
        tables.of_rows(rows)
        .join(results.table("dataset/manifest.tsv").select("id", "label"), on="id")
        .join(results.table("dataset/clips.tsv").select("id", "family"), on="id")
        .with_columns(flips=pl.when(right).then("flips"))
        .with_columns(rival=pl.when(right).then("rival").otherwise("said"))
        .sort("label", "id", "trial")
    )


def recall(results: Results, run: Run) -> pl.DataFrame:
    """For each class and number of flips: the share of its clips that are proved to stay right."""
    rows = []
    for (label,), clips in _certified_clips(results, run).group_by("label", maintain_order=True):
        _, first, column = np.unique(clips["id"], return_index=True, return_inverse=True)
        trials = np.unique(clips["trial"], return_inverse=True)[1]
        held = np.full((trials.max() + 1, len(first)), np.nan)
        for flips in FLIPS:
            held[trials, column] = clips["flips"].fill_null(-1).to_numpy() >= flips
            share = Interval.measure(held, clips["family"].to_numpy()[first])
            row = {"class": label, "flips": flips, "clips": len(first)}
            rows.append(row | share.columns("certified_recall"))
            if not share.mean:
                break
    return tables.of_rows(rows)


def exposure(results: Results, run: Run) -> pl.DataFrame:
    """Each class with the class that its clips would first be taken for, the most exposed first.

    `median_flips` is of the clips that are recognised. In `mean_flips` the others count as 0.
    """
    flips = pl.col("flips")
    return (
        _certified_clips(results, run)
        .group_by(victim="label")
        .agg(
            target=pl.col("rival").mode().min(),
            clips=pl.col("id").n_unique(),
            recall=flips.is_not_null().mean(),
            median_flips=flips.quantile(0.5, "lower").cast(pl.Int64),
            mean_flips=flips.fill_null(0).mean(),
        )
        .sort("mean_flips", "recall", "victim")
    )
