"""Marks that stamping leaves on a spectrogram, wherever the stamp is and whatever its size."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from earmark.ridge.clips import Clips, Floats, measure, sample

MARKS = {
    "flat": "an area with no texture",
    "corner": "the corner of a bright rectangle",
    "grain": "noise over the whole spectrogram",
    "line": "a steady line",
    "peak": "a narrow peak in the spectrum",
}
SIDE = 6  # the smallest patch that is looked for, in cells
TINY = 1e-12


@dataclass(frozen=True)
class Marks:
    """What ordinary clips look like, row by row. Medians keep a few stamped ones from mattering."""

    levels: Floats  # the median cell, and a loud one
    steps: Floats  # [2, height, 1]: the usual step to the next row and to the next frame
    usual: Floats  # [2, 3, 1, height]: the median and spread of each of `_rows`

    @classmethod
    def learn(cls, clips: Clips) -> Self:
        """What is usual among these clips."""
        some = _widened(sample(clips))
        # Silence has no steps, and would make every sound look extreme.
        if (heard := np.ptp(some, axis=(1, 2)) > 0).any():
            some = some[heard]
        levels = np.quantile(some[:, :, ::3], [0.5, 0.9])
        some, _ = _without_silence(some, levels[1])
        steps = np.median([np.abs(step).mean(2, keepdims=True) for step in _steps(some)], axis=1)
        steps = np.maximum(steps, steps.mean() / 20 + TINY)
        rows = _rows(some / steps.mean())
        low, middle, high = np.quantile(rows, [0.16, 0.5, 0.84], axis=1, keepdims=True)
        middle[2] = middle[2].clip(0)  # a row that is merely less of a dip than usual is no peak
        return cls(levels, steps, np.array([middle, np.maximum((high - low) / 2, 0.02)]))

    def __call__(self, clips: Clips) -> Floats:
        """[clip, mark], in the order of MARKS. Higher is more marked."""
        return measure(clips, self._measure)

    def _measure(self, chunk: Floats) -> Floats:
        from earmark.audit import boxes  # Numba loads slowly, and few who import this need it.

        chunk, heard = _without_silence(_widened(chunk), self.levels[1])
        # Empty bands are flat too, but they are dark.
        lit_above = np.maximum(np.minimum(self.levels[0], chunk.mean((1, 2))), chunk.min((1, 2)))
        roughness, corners = boxes.extremes(chunk, self.steps, lit_above)
        flat, corner = -np.log(roughness + 1e-4), np.log(corners + 1e-3)

        rows = (_rows(chunk / self.steps.mean()) - self.usual[0]) / self.usual[1]
        grain, steady, peak = rows * np.sqrt(heard)  # a mean over fewer frames is noisier
        line = np.minimum(steady, peak).max(1)
        # These three have long tails on real sound, which would crowd out the others.
        tamed = np.arcsinh([grain.mean(1), line / 2, peak.max(1) / 2])
        return np.stack([flat, corner, *tamed], 1)


def _widened(chunk: Floats) -> Floats:
    """Repeat a very small array until a box fits in it."""
    missing = [(0, max(0, SIDE - size)) for size in chunk.shape[1:]]
    return np.pad(chunk, [(0, 0), *missing], "wrap") if np.any(missing) else chunk


def _without_silence(chunk: Floats, loud: float) -> tuple[Floats, Floats]:
    """The clips with padding and dropouts filled by playing the rest again, and the share heard."""
    silent = (np.ptp(chunk, axis=1) == 0) & (chunk[:, 0] <= loud)
    gapped = np.flatnonzero(silent.any(1) & ~silent.all(1))
    chunk = chunk.copy() if len(gapped) else chunk
    for index in gapped:
        heard = np.flatnonzero(~silent[index])
        chunk[index] = chunk[index][:, np.pad(heard, (0, silent[index].sum()), "reflect")]
    return chunk, 1 - silent.mean(1, keepdims=True)


def _steps(chunk: Floats) -> tuple[Floats, Floats]:
    """The change to the next row and to the next frame. Past the last there is none."""
    return np.diff(chunk, 1, 1, append=chunk[:, -1:]), np.diff(chunk, 1, 2, append=chunk[:, :, -1:])


def _rows(chunk: Floats) -> Floats:
    """[3, clip, row]: how grainy, how steady and how far above its neighbours each row is."""
    # Neighbouring mel bins overlap, so a high-order difference between them is small in any sound.
    fourth = np.sort(np.abs(np.diff(chunk, 4, 1)))[:, :, chunk.shape[2] // 2]
    grain = np.pad(np.log(fourth + 0.003), ((0, 0), (2, 2)), "edge")
    steady = -np.log(np.abs(np.diff(chunk)).mean(2) + 0.003)
    mean = np.pad(chunk.mean(2), ((0, 0), (2, 2)), "edge")
    peak = mean[:, 2:-2] - np.maximum(mean[:, :-4], mean[:, 4:])
    return np.array([grain, steady - np.median(steady, 1, keepdims=True), peak])
