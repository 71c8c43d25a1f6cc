"""How much the hardened model raises the score of a small class."""

import numpy as np
from numpy.typing import ArrayLike

from earmark.ridge.clips import Floats


def class_weights(sizes: ArrayLike, typical: float) -> Floats:
    """The weight of a class of each size, where the mean class has `typical` clips and weight 1.

    From half the typical size up to it, the weight is inverse to the size, so a class that loses
    labels at random keeps its score. Elsewhere it is inverse to the root of the size, as the noise
    in a score is, so that a tiny class takes few clips from the others. It never rises with the
    size, which the certificates rely on.
    """
    clips = np.maximum(sizes, 1.0)
    return np.asarray(typical / np.sqrt(clips * np.clip(clips, typical / 2, typical)))
