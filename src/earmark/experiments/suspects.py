"""The audits' findings about a list of samples, as tables."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, fields
from typing import Any

import polars as pl
from numpy.typing import NDArray

from earmark import tables
from earmark.dataset.access import ApprovedData
from earmark.trust.manifest import Sample

REVIEWED = 24  # the suspects that a reviewer is taken to look at


def audit(
    data: ApprovedData, samples: Sequence[Sample], stamped: Mapping[str, NDArray[Any]]
) -> tuple[pl.DataFrame, dict[str, Any]]:
    """The samples, most suspect first, and the verdict. The audit is told nothing of any attack."""
    labels, groups = [sample.label for sample in samples], data.groups(samples)

    def compute() -> bytes:
        from earmark.audit.labels import audit_labels

        found = audit_labels(data.bank.select(samples, stamped), labels, groups)
        return json.dumps(vars(found), default=lambda array: array.tolist()).encode()

    found = json.loads(data.memo.once(compute, samples=samples, groups=groups))
    judged = {name: found.pop(name) for name in ("suggested", "score", "flagged")}
    table = (
        pl.DataFrame({"id": [sample.id for sample in samples], "label": labels, **judged})
        .with_columns(action=pl.when("flagged").then(pl.lit("relabel")))
        .sort("score", "id", descending=[True, False])
    )
    return table, {"version": 1, "clips": len(table), "flagged": table["flagged"].sum(), **found}


def influences(data: ApprovedData) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The groups, and the training clips, that add most to a confusion of two classes."""
    from earmark.audit.differential import GroupEffect, differential

    samples = data.split("train")
    labels = [sample.label for sample in samples]
    found = differential(data.bank.select(samples), labels, data.groups(samples))
    by_clip = (samples[row.index]._asdict() | asdict(row) for row in found.by_clip)
    return (
        tables.of_rows(map(asdict, found.by_group), [each.name for each in fields(GroupEffect)]),
        tables.of_rows(by_clip, ["id", "label", "victim", "target", "influence"]),
    )
