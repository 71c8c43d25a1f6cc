"""Counting a dataset's clips, and how far its test clips are related to its training clips."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from earmark.trust import manifest
from earmark.trust.manifest import Sample

if TYPE_CHECKING:
    import polars as pl


def by_class(samples: Sequence[Sample], listed: "pl.DataFrame") -> "pl.DataFrame":
    """Table 1, the largest class first. `listed` is dataset/clips.tsv.

    `related` is text: a share, or "unknown" if a test clip has no group and no known relative.
    """
    import polars as pl  # The gate needs only the sentence below.

    clips = pl.DataFrame([sample[:3] for sample in samples], ["id", "class", "split"], orient="row")
    clips = clips.join(listed.select("id", "group", "family"), on="id").with_columns(
        related=(pl.col("split") == "train").any().over("family")
    )
    tested = pl.col("split") == "test"
    ungrouped = pl.col("group").cast(pl.String).fill_null("") == ""
    share = pl.col("related").filter(tested).mean().round_sig_figs(6).cast(pl.String)
    return (
        clips.group_by("class")
        .agg(
            count=pl.len(),
            fraction=pl.len() / len(samples),
            **{split: (pl.col("split") == split).sum() for split in manifest.SPLITS},
            related=pl.when((tested & ungrouped & ~pl.col("related")).any())
            .then(pl.lit("unknown"))
            .otherwise(share.str.strip_suffix(".0")),
        )
        .sort("count", "class", descending=[True, False])
    )


def leakage(related_share: float | None) -> str:
    """What is known of the test clips that have a relative in training."""
    if related_share is None:
        return (
            "The share of test clips related to a training clip is unknown, because there are test "
            "clips with no group. If clips of one recording, speaker or site lie on both sides of "
            "the split, accuracy and recall are too high, and intervals too narrow. "
            "dataset.columns.group or dataset.pattern gives the groups."
        )
    return f"{related_share:.1%} of test clips are related to a training clip."
