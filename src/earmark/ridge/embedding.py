"""A vector for each clip, in which a linear model is a strong classifier and costs one solve.

Each clip is described in several views. The kernel is a weighted sum of one Gaussian kernel per
view, so two clips count as alike when any view agrees. The vector is that kernel's Nyström map.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from earmark.errors import InputError
from earmark.ridge.clips import Clips, Floats, Indices, chunks, pool

LANDMARKS = 1536
BLOCK = 2048
RIDGE = 0.3
SHARPNESS = 2.0
ROWS = 128


def encode(clips: Clips, labels: Sequence[str]) -> tuple[NDArray[np.str_], Indices]:
    """The sorted class names, and each clip's index among them."""
    if len(labels) != len(clips):
        raise InputError(f"There are {len(clips):,} clips but {len(labels):,} labels.")
    return np.unique(np.array(labels, str), return_inverse=True)


def _views(chunk: Floats) -> list[list[Floats]]:
    """Three families of views: the whole mean spectrum, its sub-bands, and texture in time."""
    chunk = pool(chunk, -(-chunk.shape[1] // ROWS), 1)
    mean = chunk.mean(2)
    spectrum = [mean, _centred(mean), _steps(mean, 1), _steps(pool(mean, 4, 1), 1)]
    height = mean.shape[1]
    parts = [
        _centred(mean[:, start : start + size])
        for size in (max(1, height // 4), max(1, height // 8))
        for start in range(0, height - size + 1, max(1, size // 2))
    ]
    return [spectrum, parts, _texture(chunk - mean[:, :, None])]


def _texture(motion: Floats) -> list[Floats]:
    in_time, in_frequency = [], []
    rows = motion
    for band in (8, 4, 2, 1):
        cells = rows
        for _ in range(4):
            in_time.append(pool(np.abs(_steps(cells, 2)).mean(2), band, 1))
            in_frequency.append(pool(np.abs(_steps(cells, 1)).mean(2), band, 1))
            cells = pool(cells, 3, 2)
        bands, rows = rows, pool(rows, 2, 1)
    frames = motion.shape[2]
    power = np.square(np.abs(np.fft.rfft(bands)))
    edges = np.unique(np.geomspace(1, power.shape[2], 13).astype(int)[:-1] % power.shape[2])
    rhythm = np.add.reduceat(power, edges, axis=2)
    quantiles = np.sort(bands)[:, :, (frames * np.array([0.02, 0.1, 0.5, 0.9, 0.98])).astype(int)]
    slow = pool(bands, 4, 2)
    slow = slow / (slow.std(2, keepdims=True) + 1e-20)
    together = (slow @ slow.swapaxes(1, 2))[:, *np.triu_indices(slow.shape[1])]
    sizes = [np.hstack(in_time), np.hstack(in_frequency), np.sqrt(rhythm), motion.std(2)]
    # A root tames large values as a logarithm would, but needs no floor in the data's units.
    views = [*(size**0.25 for size in sizes), quantiles, together]
    return [view.reshape(len(motion), -1) for view in views]


def _centred(values: Floats) -> Floats:
    return np.asarray(values - values.mean(1, keepdims=True))


def _steps(values: Floats, axis: int) -> Floats:
    return np.diff(values, axis=axis) if values.shape[axis] > 1 else values


def _describe(clips: Clips, indices: Indices) -> list[tuple[float, Floats]]:
    """Every view of the chosen clips with its weight. Each family weighs the same."""
    described = [_views(chunk) for _, chunk in chunks(clips, indices)]
    return [
        (1 / len(described[0]) / len(family[0]), np.vstack(view))
        for family in zip(*described, strict=True)
        for view in zip(*family, strict=True)
    ]


@dataclass(frozen=True)
class _Kernel:
    """One view's Gaussian kernel, against the landmarks."""

    centre: Floats
    scale: Floats
    landmarks: Floats

    def standard(self, view: Floats) -> Floats:
        gain = np.float32(np.sqrt(SHARPNESS / 2 / view.shape[1]))
        return np.asarray(np.clip((view - self.centre) / self.scale, -4, 4) * gain)

    def __call__(self, view: Floats) -> Floats:
        ours, theirs = self.standard(view), self.standard(self.landmarks)
        exponent = ours @ (2 * theirs.T)
        exponent -= np.square(ours).sum(1, keepdims=True)
        exponent -= np.square(theirs).sum(1)
        return np.asarray(np.exp(exponent, out=exponent))


def embed(clips: Clips, dimensions: int | None = None) -> NDArray[np.float32]:
    """One row for each clip. In full, and up to LANDMARKS clips, dot products are the kernel."""
    # The labels play no part: favouring a class here would make its lookalikes seem mislabelled.
    chosen = np.random.default_rng(0).permutation(len(clips))[:LANDMARKS]
    landmarks = _describe(clips, np.sort(chosen))
    kernels = [_Kernel(view.mean(0), view.std(0) + 1e-20, view) for _, view in landmarks]

    def similarity(views: list[tuple[float, Floats]]) -> Floats:
        pairs = zip(kernels, views, strict=True)
        # The constant gives the linear models an intercept.
        return np.asarray(1 + sum(weight * kernel(view) for kernel, (weight, view) in pairs))

    among = similarity(landmarks)
    values, vectors = linalg.eigh(among.astype(np.float64), driver="evd")
    kept = np.flatnonzero(values > 1e-3)[::-1][:dimensions]
    whiten = (vectors[:, kept] / np.sqrt(values[kept])).astype(np.float32)
    if len(clips) <= LANDMARKS:
        return np.asarray(among @ whiten, np.float32)
    rows = np.empty((len(clips), len(kept)), np.float32)
    for block in blocks(len(clips)):
        rows[block] = similarity(_describe(clips, np.arange(len(clips))[block])) @ whiten
    return rows


def blocks(count: int) -> list[slice]:
    return [slice(start, start + BLOCK) for start in range(0, count, BLOCK)]


class Ridge:
    """Ridge regression on an embedding, where leaving clips out needs no second fit.

    It takes over `rows`, whitening them in place so that the hat matrix is `rows @ rows.T`.
    """

    def __init__(self, rows: NDArray[np.float32]) -> None:
        gram = RIDGE * np.eye(rows.shape[1]) + _gram(rows, np.arange(len(rows)))
        self.whiten = linalg.inv(linalg.cholesky(gram)).astype(np.float32)
        for block in blocks(len(rows)):
            rows[block] = rows[block] @ self.whiten
        self.rows = rows
        self.leverage = np.einsum("ij,ij->i", rows, rows)[:, None]

    def fitted(self, targets: Floats) -> Floats:
        return np.asarray(self.rows @ (self.rows.T @ targets.astype(np.float32)), np.float64)

    def held_out(self, targets: Floats) -> Floats:
        """What the model fitted to all the other clips predicts for each clip."""
        return np.asarray((self.fitted(targets) - self.leverage * targets) / (1 - self.leverage))

    def leave_group_out_errors(self, members: Indices, residuals: Floats) -> Floats:
        """The errors on `members` of the model fitted without them, from the full model's errors.

        Leaving them out takes `rows[members].T @ errors` from the model's weights.
        """
        errors, size = residuals[members], self.rows.shape[1]
        if len(members) <= size:
            part = self.rows[members].astype(np.float64)
            return np.linalg.solve(np.eye(len(part)) - part @ part.T, errors)
        shift = np.linalg.solve(
            np.eye(size) - _gram(self.rows, members), self.weights(members, errors)
        )
        moved = [self.rows[members[block]] @ shift for block in blocks(len(members))]
        return np.asarray(errors + np.vstack(moved))

    def weights(self, members: Indices, targets: Floats) -> Floats:
        """`rows[members].T @ targets`, without a copy of all those rows."""
        parts = (self.rows[members[block]].T @ targets[block] for block in blocks(len(members)))
        return np.asarray(sum(parts))


def _gram(rows: Floats, members: Indices) -> Floats:
    parts = (rows[members[block]].astype(np.float64) for block in blocks(len(members)))
    return np.asarray(sum(part.T @ part for part in parts))


def members_of(groups: Sequence[str] | None) -> dict[str, Indices]:
    """The clips of each group that can be left out. The empty name means no group."""
    found = defaultdict(list)
    for index, group in enumerate(() if groups is None else groups):
        found[str(group)].append(index)
    return {group: np.array(found[group]) for group in sorted(found) if group and len(found) > 1}
