"""Typical clips of each class, to hold a suspect against."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from earmark.trust.manifest import Sample

TYPICAL = 3
CANDIDATES = 48  # of each class, so that the work does not grow with the dataset

Read = Callable[[Sample], NDArray[Any]]


def typical_clips(trusted: Sequence[Sample], read: Read) -> dict[str, list[Sample]]:
    """For each label, the clips nearest to its median spectrum, from as many groups as it has."""
    by_label = defaultdict(list)
    # The order of the hashes is a fixed shuffle. Copies of one sound count once.
    for _, sample in sorted({(s.feature_sha256, s.label): s for s in trusted}.items()):
        by_label[sample.label].append(sample)
    return {label: _central(samples[:CANDIDATES], read) for label, samples in by_label.items()}


def _central(samples: Sequence[Sample], read: Read) -> list[Sample]:
    clips = (read(sample).astype(np.float32) for sample in samples)
    spectra = np.array([np.r_[clip.mean(1), clip.max(1)] for clip in clips])
    distances = np.abs(spectra - np.median(spectra, 0)).mean(1)
    # The outer half is no example, whatever its groups: wrong labels gather there.
    nearest = np.argsort(distances, kind="stable")[: max(TYPICAL, len(samples) // 2)]
    seen, turn = Counter[str | None](), {}
    for sample in (samples[at] for at in nearest):
        turn[sample] = seen[sample.group]
        seen[sample.group] += 1
    return sorted(turn, key=turn.__getitem__)[:TYPICAL]
