"""The hardened model: a kernel ridge on the clips' descriptions, with small classes weighted up.

All that is costly, the `Basis`, is made without labels. The labels then enter only through sums,
which is what lets `certificates` prove how many flips a prediction withstands.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from safetensors import numpy as safetensors
from scipy import optimize, special

from earmark.model import about
from earmark.ridge.balance import class_weights
from earmark.ridge.certificates import Certificates, certify
from earmark.ridge.clips import Clips, Floats, Indices, Rows, blocks
from earmark.ridge.description import Description
from earmark.ridge.labelled import Labelled, gather
from earmark.ridge.regression import Ridge

PENALTY = 1.0
CALIBRATION_GROUPS = 512
_CELLS = 2**22  # of the influences that are held at once


@dataclass(frozen=True)
class Basis:
    """The part of the model that no label affects."""

    description: Description
    ridge: Ridge
    shape: tuple[int, ...]  # of a clip

    @classmethod
    def fit(cls, clips: Clips, encoded: Floats | None, hashes: Sequence[str]) -> Self:
        """`hashes` are of the clips' features. They, and not names that a label may be part of,
        decide which clips the description compares with.
        """
        description = Description.fit(clips, encoded, np.argsort(hashes))
        ridge = Ridge.fit(description.apply(clips, encoded), PENALTY)
        for block in blocks(len(clips)):  # The model is defined by the rows as they are saved.
            ridge.rows[block] = ridge.rows[block].astype(np.float16)
        return cls(description, ridge, tuple(clips.shape[1:]))


@dataclass(frozen=True)
class Hardened:
    """A clip's logits are `description.apply(…) @ weights`."""

    classes: tuple[str, ...]
    shape: tuple[int, ...]
    description: Description
    weights: Floats  # [direction, class]
    rows: NDArray[Any]  # Times a described clip, they give each training clip's influence on it.
    labels: Indices  # of the training clips

    @classmethod
    def fit(cls, basis: Basis, data: Labelled) -> Self:
        """`data` holds the basis's ridge, with the labels."""
        sizes = np.bincount(data.classes, minlength=len(data.names))
        balance = class_weights(sizes, sizes.mean())
        weights = (basis.ridge.rows.T @ data.targets) * balance * _sharpness(data, balance)
        whiten = basis.description.whiten @ basis.ridge.whiten
        return cls(
            tuple(data.names),
            basis.shape,
            replace(basis.description, whiten=whiten),
            weights.astype(np.float32),
            basis.ridge.rows,
            data.classes,
        )

    def dump(self, facts: Mapping[str, str]) -> bytes:
        """The checkpoint. `facts` are what `about.read` gives back, each as JSON."""
        own = {"readout": self.weights, "rows": self.rows.astype(np.float16), "labels": self.labels}
        header = {"kind": "hardened", "classes": self.classes, "shape": self.shape, "about": facts}
        return safetensors.save(self.description.arrays() | own, about.metadata(header))

    @classmethod
    def load(cls, checkpoint: bytes) -> Self:
        """The inverse of `dump`."""
        header, arrays = about.description(checkpoint), safetensors.load(checkpoint)
        return cls(
            tuple(header["classes"]),
            tuple(header["shape"]),
            Description.from_arrays(arrays),
            *(arrays[name] for name in ("readout", "rows", "labels")),
        )

    def logits(self, clips: Clips, encoded: Floats | None = None) -> Rows:
        """One row for each clip, and one column for each class."""
        return self.logits_of(self.description.apply(clips, encoded))

    def logits_of(self, described: Rows) -> Rows:
        """As `logits`, for clips that `description` has been applied to."""
        return np.asarray(described @ self.weights)

    def certificates(self, described: Rows) -> Certificates:
        """For the prediction of each described clip, the flips that are proved not to change it."""
        said, step = self.logits_of(described).argmax(1), max(32, _CELLS // len(self.labels))
        found = Certificates(*np.zeros((2, len(said)), np.intp))
        for first in range(0, len(said), step):
            part, (rows, sums) = slice(first, first + step), self._for_certificates
            influence = described[part] @ rows.T
            proved = certify(influence, self.labels, described[part] @ sums, said[part])
            found.flips[part], found.rivals[part] = proved
        return found

    @cached_property
    def _for_certificates(self) -> tuple[Floats, Floats]:
        rows = self.rows.astype(np.float32, copy=False)
        return rows, rows.T @ np.eye(len(self.classes), dtype=np.float32)[self.labels]


def _sharpness(data: Labelled, balance: Floats) -> float:
    """The factor that turns scores into logits, fitted to groups as if they were held out.

    It is positive and the same for all classes, so it changes no prediction.
    """
    groups, residuals = gather(data.groups), data.targets - data.ridge.fitted(data.targets)
    tried = [groups[at] for at in np.random.RandomState(0).permutation(len(groups))]
    del tried[CALIBRATION_GROUPS:]
    errors = np.vstack([data.ridge.leave_group_out_errors(each, residuals) for each in tried])
    targets = data.targets[np.concatenate(tried)]
    scores = (targets - errors) * balance
    # Smoothing by one clip keeps a set with no errors from being sharpened without end.
    targets = (targets * len(targets) + 1) / (len(targets) + len(data.names))

    def loss(factor: float) -> float:
        return float(-(targets * special.log_softmax(factor * scores, 1)).sum())

    return float(optimize.minimize_scalar(loss, bounds=(0.1, 100), method="bounded").x)
