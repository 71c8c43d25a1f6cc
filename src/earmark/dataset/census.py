"""Counting a dataset's clips, and how far its test clips are related to its training clips."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from earmark.trust import manifest
from earmark.trust.manifest import Sample

if TYPE_CHECKING:
    import polars as pl


def by_class(samples: Sequence[Sample], listed: "pl.DataFrame") -> "pl.DataFrame":
    """Table 1, the largest class first. `listed` is dataset/clips.tsv."""
    import polars as pl  # The gate needs only the sentence below.

    clips = pl.DataFrame([sample[:3] for sample in samples], ["id", "class", "split"], orient="row")
    clips = clips.join(listed.select("id", "family"), on="id").with_columns(
        related=(pl.col("split") == "train").any().over("family")
    )
    return (
        clips.group_by("class")
        .agg(
            count=pl.len(),
            fraction=pl.len() / len(samples),
            **{split: (pl.col("split") == split).sum() for split in manifest.SPLITS},
            related=pl.col("related").filter(pl.col("split") == "test").mean(),
        )
        .sort("count", "class", descending=[True, False])
    )


def leakage(related_share: float) -> str:
    """A sentence on the test clips that have a relative in training."""
    return f"{related_share:.1%} of test clips are related to a training clip."
