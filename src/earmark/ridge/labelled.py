"""Described clips with their labels and groups: what the attackers and the audits work on."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from earmark.errors import InputError
from earmark.ridge.clips import Floats, Indices, Rows
from earmark.ridge.regression import Ridge


@dataclass(frozen=True)
class Labelled:
    ridge: Ridge
    names: list[str]  # of the classes, sorted
    classes: Indices  # each clip's label, as an index into `names`
    groups: Indices  # each clip's group. A clip that has none is a group by itself

    @classmethod
    def fit(cls, rows: Rows, labels: Sequence[str], groups: Sequence[str] | None = None) -> Self:
        """It takes over `rows`, the clips' descriptions. The empty name means no group."""
        names, classes = number_classes(len(rows), labels)
        return cls(Ridge.fit(rows), names, classes, _number_groups(len(rows), groups))

    @classmethod
    def on(
        cls, ridge: Ridge, names: Sequence[str], labels: Sequence[str], groups: Sequence[str]
    ) -> Self:
        """With a ridge that is already fitted. Some of the sorted `names` may have no clips."""
        classes = np.searchsorted(np.array(names, str), np.array(labels, str))
        return cls(ridge, list(names), classes, _number_groups(len(labels), groups))

    @cached_property
    def targets(self) -> Floats:
        """[clip, class]: 1 for the label, and 0 for every other class."""
        return np.eye(len(self.names), dtype=np.float32)[self.classes]

    def only(self, members: Indices) -> "Labelled":
        """The model fitted to some of the clips alone."""
        ridge = Ridge.fit(self.ridge.described(members))
        return Labelled(ridge, self.names, self.classes[members], self.groups[members])


def number_classes(clips: int, labels: Sequence[str]) -> tuple[list[str], Indices]:
    """The sorted class names, and each clip's index among them."""
    if len(labels) != clips:
        raise InputError(f"There are {clips:,} clips but {len(labels):,} labels.")
    names, classes = np.unique(np.array(labels, str), return_inverse=True)
    return names.tolist(), classes


def _number_groups(clips: int, groups: Sequence[str] | None) -> Indices:
    numbers = np.arange(clips)
    for members in members_of(groups).values():
        numbers[members] = members[0]
    return numbers


def members_of(groups: Sequence[str] | None) -> dict[str, Indices]:
    """The clips of each group that can be left out. The empty name means no group."""
    names, numbers = np.unique(np.array(() if groups is None else groups, str), return_inverse=True)
    found = zip(names.tolist(), gather(numbers), strict=True)
    return {name: members for name, members in found if name and len(names) > 1}


def gather(numbers: Indices) -> list[Indices]:
    """The positions of each distinct number, from the smallest number to the largest."""
    order = np.argsort(numbers, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(numbers[order])) + 1) if len(order) else []
