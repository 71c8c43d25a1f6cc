"""All that screening keeps of the approved clips, so that a batch costs only its own clips."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Self

import numpy as np
from safetensors import numpy as safetensors
from scipy import linalg

from earmark.audit.duplicates import Fingerprints, find_duplicates
from earmark.audit.pairs import LONGEST_RUN
from earmark.audit.screening.drift import Drift
from earmark.ridge.clips import Clips, Floats, Indices, Rows
from earmark.ridge.description import Description
from earmark.ridge.labelled import Labelled, gather, members_of, number_classes
from earmark.ridge.regression import Hat, Ridge

LEAST_FAMILIAR = 0.005  # the share of approved clips that count as the least familiar
SMALL_GROUP = 256  # up to this size, groups are held out many at a time


@dataclass(frozen=True)
class Reference:
    """The audit's model of the approved clips, and how it fares on clips that it has not heard."""

    names: list[str]  # of the classes, sorted
    description: Description
    prints: Fingerprints
    classes: Indices
    groups: Indices  # what was held out together
    whiten: Floats  # the ridge's
    weights: Floats  # [dimension, class], for whitened descriptions
    held_out: Floats  # [look, clip, class]: predictions without the clip's group, and without it
    centres: Floats  # [class, dimension]: the mean descriptions
    familiar: Floats  # for each clip, its `familiarity` without its group
    copies: Indices  # [pair, 2]: the clips that hold the same sound

    @classmethod
    def fit(
        cls, clips: Clips, labels: Sequence[str], groups: Sequence[str], encoded: Floats | None
    ) -> Self:
        """From clips of at least two classes. The empty name means no group."""
        names, classes = number_classes(len(clips), labels)
        description = Description.fit(clips, encoded)
        rows = description.apply(clips, encoded)
        together = _held_out_together(rows, classes, groups)
        centres, familiar = _centres(rows, classes, together)
        data = Labelled(Ridge.fit(rows), names, classes, together)
        ridge, targets, prints = data.ridge, data.targets, Fingerprints.of(clips)
        copies = np.array([each[:2] for each in find_duplicates(prints)], np.intp).reshape(-1, 2)
        held_out = np.array([_without_groups(data), ridge.held_out(targets)])
        model = ridge.whiten, ridge.rows.T @ targets, held_out
        return cls(names, description, prints, classes, together, *model, centres, familiar, copies)

    @cached_property
    def drifts(self) -> tuple[Drift, Drift]:
        """For each look."""
        first, second = (Drift.measure(each, self.classes, self.groups) for each in self.held_out)
        return first, second

    @property
    def least_familiar(self) -> float:
        """The familiarity that all but LEAST_FAMILIAR of the approved clips have."""
        return float(np.quantile(self.familiar, LEAST_FAMILIAR))

    def familiarity(self, rows: Rows) -> Floats:
        """Each described clip's mean similarity to the approved class that it is most like."""
        return np.asarray((rows @ self.centres.T).max(1) - 1)  # The kernel has a constant of 1.

    def score(self, rows: Rows, former: Indices) -> tuple[Floats, Hat]:
        """The predictions for described clips, and their hat matrix once they join the model.

        `former` gives each clip's approved class if it is an approved clip, and else −1. Those are
        taken out of the model first, up to half of each class: the rest must still define it.
        """
        rows, weights = (rows @ self.whiten).astype(np.float32), self.weights
        spare = np.bincount(self.classes) // 2
        parts = (part for part in gather(former) if former[part[0]] >= 0)
        if out := [at for part in parts for at in part[: spare[former[part[0]]]]]:
            leaving = rows[out].astype(np.float64)
            root = linalg.cholesky(np.eye(len(weights)) - leaving.T @ leaving, lower=True)
            weights = weights - leaving.T @ np.eye(len(self.names))[former[out]]
            weights, rows = (
                linalg.solve_triangular(root, each, lower=True).astype(np.float32)
                for each in (weights, rows.T)
            )
            rows = rows.T
        predictions = rows @ weights
        # Whitened by the approved clips, the rows meet a penalty of 1.
        return predictions, Ridge.fit(Hat(rows).among(np.arange(len(rows))).rows, penalty=1)

    def dump(self) -> bytes:
        """As a safetensors file."""
        prints = self.prints
        arrays = {each.name: getattr(self, each.name) for each in fields(self)[3:]}
        arrays |= {f"description.{name}": each for name, each in self.description.arrays().items()}
        arrays |= {"bits": prints.bits, "sounding": prints.sounding}
        arrays["digests"] = np.frombuffer(b"".join(prints.digests), np.uint8).reshape(-1, 32)
        arrays["about"] = np.frombuffer(json.dumps([self.names, prints.bands]).encode(), np.uint8)
        ordered = {name: np.ascontiguousarray(each) for name, each in arrays.items()}
        return safetensors.save(ordered, {"earmark": "reference 1"})

    @classmethod
    def load(cls, data: bytes) -> Self:
        """The inverse of `dump`."""
        arrays = safetensors.load(data)
        names, bands = json.loads(arrays["about"].tobytes())
        described = {
            name.removeprefix("description."): each
            for name, each in arrays.items()
            if name.startswith("description.")
        }
        digests = [each.tobytes() for each in arrays["digests"]]
        prints = Fingerprints(arrays["bits"], arrays["sounding"], bands, digests)
        rest = (arrays[each.name] for each in fields(cls)[3:])
        return cls(names, Description.from_arrays(described), prints, *rest)


def _held_out_together(rows: Rows, classes: Indices, groups: Sequence[str]) -> Indices:
    """A number for each clip: its group's or, failing that, that of a run of similar clips.

    Runs stand in for new sources where clips have no group, or a class has only one.
    """
    together = np.full(len(rows), -1)
    for members in members_of(groups).values():
        together[members] = members[0]
    for members in gather(classes):
        if len(set(together[members].tolist())) == 1:
            together[members] = -1
    if (loose := np.flatnonzero(together < 0)).size:
        first = np.ascontiguousarray(rows[loose, :96])
        line = loose[np.argsort(Ridge(first, np.eye(first.shape[1], dtype=np.float32)).places)]
        for part in gather(classes[line]):
            for run in np.array_split(line[part], max(4, len(part) // LONGEST_RUN)):
                together[run] = len(rows) + run[:1]
    return together


def _centres(rows: Rows, classes: Indices, together: Indices) -> tuple[Floats, Floats]:
    targets = np.eye(classes.max() + 1, dtype=np.float32)[classes]
    sums, sizes, familiar = targets.T @ rows, targets.sum(0), np.zeros(len(rows))
    for members in gather(together):
        part = rows[members]
        similar = part @ sums.T - np.linalg.multi_dot([part, part.T, targets[members]])
        familiar[members] = (similar / (sizes - targets[members].sum(0)).clip(1)).max(1) - 1
    return sums / sizes[:, None], familiar


def _without_groups(data: Labelled) -> Floats:
    ridge, groups = data.ridge, gather(data.groups)
    residuals = data.targets - ridge.fitted(data.targets)
    errors = ridge.leave_each_out_errors([g for g in groups if len(g) <= SMALL_GROUP], residuals)
    for members in (g for g in groups if len(g) > SMALL_GROUP):
        errors[members] = ridge.leave_group_out_errors(members, residuals)
    return np.asarray(data.targets - errors)
