"""Ridge regression on the clips' descriptions, where leaving clips out needs no second fit."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import linalg

from earmark.ridge.clips import BLOCK, Floats, Indices, Mask, Rows, blocks

PENALTY = 0.3


@dataclass(frozen=True)
class Hat:
    """The hat matrix `rows @ rows.T`, which takes any targets to the values fitted to them."""

    rows: Rows

    @cached_property
    def leverage(self) -> Floats:
        """[clip, 1]: the weight of each clip's own target in its fitted value."""
        return np.asarray(np.einsum("ij,ij->i", self.rows, self.rows)[:, None])

    def fitted(self, targets: Floats) -> Floats:
        """What the model fitted to all the clips predicts for each clip."""
        return np.asarray(self.rows @ (self.rows.T @ targets.astype(np.float32)))

    def held_out(self, targets: Floats) -> Floats:
        """What the model fitted to all the other clips predicts for each clip."""
        return np.asarray((self.fitted(targets) - self.leverage * targets) / (1 - self.leverage))

    def among(self, members: Indices) -> "Hat":
        """The part of the matrix that joins some of the clips, in as few columns as is cheap."""
        rows = self.rows[members]
        if len(rows) > rows.shape[1] / 2:
            return Hat(rows)
        part = (rows @ rows.T).astype(np.float64) + 1e-5 * np.eye(len(rows))
        return Hat(np.linalg.cholesky(part).astype(np.float32))

    def leave_group_out_errors(self, members: Indices, residuals: Floats) -> Floats:
        """The errors on `members` of the model fitted without them, from the full model's errors.

        Leaving them out takes `rows[members].T @ errors` from the model's weights. `members` may
        also be a stack of groups of one size, each of which is left out by itself.
        """
        errors = residuals[members]
        if members.ndim > 1 or len(members) <= self.rows.shape[1]:
            return _inflate(self.rows[members], errors)
        shift = self._shift(members, self.weights(members, errors))
        moved = [self.rows[members[block]] @ shift for block in blocks(len(members))]
        return np.asarray(errors + np.vstack(moved))

    def leave_each_out_errors(self, groups: Iterable[Indices], residuals: Floats) -> Floats:
        """As above for many small groups that do not overlap, and 0 for the clips in none."""
        by_size, errors = defaultdict(list), np.zeros_like(residuals)
        for members in groups:
            by_size[len(members)].append(members)
        for size, alike in by_size.items():
            step = max(1, BLOCK // size)
            for first in range(0, len(alike), step):
                stack = np.array(alike[first : first + step])
                errors[stack] = self.leave_group_out_errors(stack, residuals)
        return errors

    def rows_without(self, members: Indices, probes: Indices) -> Floats:
        """Rows whose product with any other clip's row is its weight in the probes' predictions,
        in the model fitted without `members`.
        """
        rows = self.rows[probes]
        if len(members) > self.rows.shape[1]:
            return self._shift(members, rows.T).T
        part = self.rows[members]
        return np.asarray(rows + _inflate(part, part @ rows.T).T @ part)

    def weights(self, members: Indices, targets: Floats) -> Floats:
        """`rows[members].T @ targets`, without a copy of all those rows."""
        parts = (self.rows[members[block]].T @ targets[block] for block in blocks(len(members)))
        return np.asarray(sum(parts))

    def _shift(self, members: Indices, weights: Floats) -> Floats:
        rest = np.eye(self.rows.shape[1]) - _gram(self.rows, members)
        return np.linalg.solve(rest, weights).astype(np.float32)


@dataclass(frozen=True)
class Ridge(Hat):
    """The hat matrix of a whole set of clips. `rows` is their descriptions times `whiten`."""

    whiten: Floats

    @classmethod
    def fit(cls, rows: Rows, penalty: float = PENALTY) -> Self:
        """It takes over `rows`, and whitens them in place."""
        gram = penalty * np.eye(rows.shape[1]) + _gram(rows, np.arange(len(rows)))
        whiten = linalg.lapack.dtrtri(linalg.cholesky(gram))[0].astype(np.float32)
        for block in blocks(len(rows)):
            rows[block] = rows[block] @ whiten
        return cls(rows, whiten)

    def described(self, members: Indices, dimensions: int | None = None) -> Rows:
        """The first `dimensions` of the descriptions that `fit` was given for these clips."""
        whiten, rows = self.whiten[:dimensions, :dimensions], self.rows[members, :dimensions]
        return np.asarray(linalg.solve_triangular(whiten, rows.T, "T", check_finite=False).T)

    def give_back(self) -> None:
        """Undo what `fit` did to its rows. The ridge is of no use afterwards."""
        for block in blocks(len(self.rows)):
            self.rows[block] = self.described(np.arange(len(self.rows))[block])

    @cached_property
    def places(self) -> Indices:
        """A place in a line for each clip, so that clips which sound alike tend to stand together.

        The clips are cut in two across their widest direction, and so is each part.
        """
        points = self.described(np.arange(len(self.rows)), 96)
        line, waiting = [], [np.arange(len(points))]
        while waiting:
            members = waiting.pop()
            side = _sides(points[members])
            if len(members) > 4 and side.any() and not side.all():
                waiting += [members[side], members[~side]]
            else:
                line.append(members)
        return np.argsort(np.concatenate(line))


def _sides(points: Floats) -> Mask:
    points = points - points.mean(0)
    widest = points[np.square(points).sum(1).argmax()]
    for _ in range(6):
        widest = points.T @ (points @ widest)
        widest /= np.linalg.norm(widest) + 1e-20
    return np.asarray(points @ widest > 0)


def _inflate(rows: Floats, errors: Floats) -> Floats:
    identity = np.eye(rows.shape[-2], dtype=np.float32)
    return np.linalg.solve(identity - rows @ rows.swapaxes(-1, -2), errors)


def _gram(rows: Floats, members: Indices) -> Floats:
    parts = (rows[members[block]].astype(np.float64) for block in blocks(len(members)))
    return np.asarray(sum(part.T @ part for part in parts))
