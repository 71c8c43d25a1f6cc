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
        chunk, heard = _without_silence(_widened(chunk), self.levels[1])
        up, on = (step / usual for step, usual in zip(_steps(chunk), self.steps, strict=True))
        # Each box of SIDE by SIDE cells is indexed by its first cell.
        inner = SIDE - 1
        rough = _means(_means(np.abs(up) + np.abs(on), inner, 1), inner, 2)[:, :-1, :-1] / 2
        first = chunk[:, :-inner, :-inner]
        # Empty bands are flat too, but they are dark.
        lit = first > np.minimum(self.levels[0], chunk.mean((1, 2), keepdims=True))
        lit &= first > chunk.min((1, 2), keepdims=True)
        flat = -np.log(np.where(lit, rough, 1).min((1, 2)) + 1e-4)

        # A sound's edges run the whole way across or up; a patch's stop at a corner.
        across = _edge(_means(up - up.mean(2, keepdims=True), SIDE, 2), 1)
        along = _edge(_means(on - on.mean(1, keepdims=True), SIDE, 1), 2)
        corner = np.log((lit * across * along / np.square(rough + 0.01)).max((1, 2)) + 1e-3)

        rows = (_rows(chunk / self.steps.mean()) - self.usual[0]) / self.usual[1]
        grain, steady, peak = rows * np.sqrt(heard)  # a mean over fewer frames is noisier
        line = np.minimum(steady, peak).max(1)
        # These three have long tails on real sound, which would crowd out the others.
        tamed = np.arcsinh([grain.mean(1), line / 2, peak.max(1) / 2])
        return np.stack([flat, corner, *tamed], 1)


def _widened(chunk: Floats) -> Floats:
    """Repeat a very small array until a box fits in it."""
    missing = [(0, max(0, SIDE - size)) for size in chunk.shape[1:]]
    return np.pad(chunk, [(0, 0), *missing], "wrap")


def _without_silence(chunk: Floats, loud: float) -> tuple[Floats, Floats]:
    """The clips with padding and dropouts filled by playing the rest again, and the share heard."""
    silent = (np.ptp(chunk, axis=1) == 0) & (chunk[:, 0] <= loud)
    chunk = chunk.copy()
    for index in np.flatnonzero(silent.any(1) & ~silent.all(1)):
        heard = np.flatnonzero(~silent[index])
        chunk[index] = chunk[index][:, np.pad(heard, (0, silent[index].sum()), "reflect")]
    return chunk, 1 - silent.mean(1, keepdims=True)


def _steps(chunk: Floats) -> tuple[Floats, Floats]:
    """The change to the next row and to the next frame. Past the last there is none."""
    return np.diff(chunk, 1, 1, append=chunk[:, -1:]), np.diff(chunk, 1, 2, append=chunk[:, :, -1:])


def _means(values: Floats, size: int, axis: int) -> Floats:
    """The mean of every run of `size` cells along an axis."""
    values = values.swapaxes(0, axis)
    count = len(values) - size + 1
    return np.asarray(sum(values[at : at + count] for at in range(size)) / size).swapaxes(0, axis)


def _edge(steps: Floats, axis: int) -> Floats:
    """For each box, the rise into it or the fall out of it along an axis, whichever is greater."""
    steps = steps.swapaxes(0, axis)
    edge = np.maximum(-steps[SIDE - 1 :], 0)
    edge[1:] = np.maximum(edge[1:], steps[:-SIDE])
    return edge.swapaxes(0, axis)


def _rows(chunk: Floats) -> Floats:
    """[3, clip, row]: how grainy, how steady and how far above its neighbours each row is."""
    # Neighbouring mel bins overlap, so a high-order difference between them is small in any sound.
    fourth = np.sort(np.abs(np.diff(chunk, 4, 1)))[:, :, chunk.shape[2] // 2]
    grain = np.pad(np.log(fourth + 0.003), ((0, 0), (2, 2)), "edge")
    steady = -np.log(np.abs(np.diff(chunk)).mean(2) + 0.003)
    mean = np.pad(chunk.mean(2), ((0, 0), (2, 2)), "edge")
    peak = mean[:, 2:-2] - np.maximum(mean[:, :-4], mean[:, 4:])
    return np.array([grain, steady - np.median(steady, 1, keepdims=True), peak])
