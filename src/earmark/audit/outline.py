"""How loud and how long the training clips are, which tells a scan what to take for a sound."""

from typing import NamedTuple, Self

import numpy as np

from earmark.features.logmel import FLOOR_DB
from earmark.ridge.clips import Clips, Floats, measure


class Outline(NamedTuple):
    """The defaults are for a detector that was saved without one."""

    faintest: float = FLOOR_DB  # the lowest peak of any clip that is not digital silence, in dB
    filled: float = 1.0  # the share of the median clip that comes before its padding

    @classmethod
    def of(cls, clips: Clips) -> Self:
        """The outline of these log-mel spectrograms."""
        peaks, shares = measure(clips, _peak_and_share).T
        if not (heard := peaks > FLOOR_DB).any():
            return cls()
        return cls(float(peaks[heard].min()), float(np.median(shares[heard])))


def _peak_and_share(chunk: Floats) -> Floats:
    levels = chunk.max(1)
    padding = (levels[:, ::-1] > FLOOR_DB).argmax(1)
    return np.stack([levels.max(1), 1 - padding / levels.shape[1]], 1)
