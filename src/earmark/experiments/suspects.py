"""The audits' findings about a list of samples, as tables."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, fields
from typing import Any

import polars as pl
from numpy.typing import NDArray

from earmark import tables
from earmark.dataset.access import ApprovedData, ClipData
from earmark.experiments.descriptions import Embeddings, described, encoder_digest
from earmark.trust.manifest import Sample

REVIEWED = 24  # the suspects that a reviewer is taken to look at


def audit(
    data: ClipData,
    samples: Sequence[Sample],
    stamped: Mapping[str, NDArray[Any]],
    embeddings: Embeddings | None,
) -> tuple[pl.DataFrame, dict[str, Any]]:
    """The samples, most suspect first, and the verdict. The audit is told nothing of any attack."""
    labels, splits = [s.label for s in samples], [s.split for s in samples]
    groups, encoder = data.groups(samples), encoder_digest(embeddings)

    def compute() -> bytes:
        from earmark.audit.verdicts import audit_dataset

        rows = described(data, samples, stamped, embeddings)
        return json.dumps(audit_dataset(rows, labels, groups, splits).as_json()).encode()

    found = json.loads(data.memo.once(compute, samples=samples, groups=groups, encoder=encoder))
    judged = {name: found.pop(name) for name in ("suggested", "score", "flagged")}
    mend = pl.col("flagged") & (pl.col("split") == "train")
    table = (
        pl.DataFrame({"id": [s.id for s in samples], "label": labels, "split": splits, **judged})
        .with_columns(action=pl.when(mend).then(pl.lit("relabel")))
        .sort("score", "id", descending=[True, False])
    )
    counts = {"version": 1, "clips": len(table), "flagged": table["flagged"].sum()}
    return table, counts | found | {"encoder_sha256": encoder}


def duplicates(data: ClipData) -> pl.DataFrame:
    """The pairs of clips that hold the same sound, most alike first."""
    samples = data.samples

    def compute() -> bytes:
        from earmark.audit.duplicates import Fingerprints, find_duplicates

        return json.dumps(find_duplicates(Fingerprints.of(data.bank.select(samples)))).encode()

    found = json.loads(data.memo.once(compute, features=[s.feature_sha256 for s in samples]))
    pairs = ((samples[first], samples[second], similarity) for first, second, similarity in found)
    columns = "id", "other", "similarity", "label", "other_label", "split", "other_split"
    return pl.DataFrame(
        [
            (a.id, b.id, similarity, a.label, b.label, a.split, b.split)
            for a, b, similarity in pairs
        ],
        {name: pl.Float64 if name == "similarity" else pl.String for name in columns},
        orient="row",
    )


def influences(
    data: ApprovedData, embeddings: Embeddings | None
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The groups, and the training clips, that add most to a confusion of two classes."""
    from earmark.audit.differential import GroupEffect, differential

    samples = data.split("train")
    labels = [sample.label for sample in samples]
    found = differential(described(data, samples, {}, embeddings), labels, data.groups(samples))
    by_clip = (samples[row.index]._asdict() | asdict(row) for row in found.by_clip)
    return (
        tables.of_rows(map(asdict, found.by_group), [each.name for each in fields(GroupEffect)]),
        tables.of_rows(by_clip, ["id", "label", "victim", "target", "influence"]),
    )
