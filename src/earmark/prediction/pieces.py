"""Cutting a long spectrogram into pieces that are like the training clips.

A window that holds parts of two sounds is like no training clip, and a model's answer to it can be
any class. So cuts are drawn to where the sound changes. Where nothing changes, pieces of the usual
length follow each other. No label and no model plays a part.
"""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from earmark.audit.outline import Outline
from earmark.features.logmel import FLOOR_DB
from earmark.ridge.clips import Floats, Mask, pool
from earmark.simd import kernel

LONGEST = 1.5  # clips. A sound up to this long is one piece, and its loudest part stands for it.
SLACK = 3  # frames by which a piece may differ from a clip, as a frame hears a little to each side
QUIET_DB = 6  # A frame is quiet if it is this far below the peak of the faintest training clip.

_BANDS = 32
_DEPTH_DB = 50  # Changes this far below the quiet level are ignored.
_JITTER_DB = 2  # is added to each band's spread, so that a steady band does not magnify a change
_HALF_WORTH = 1.5  # the change, in spreads, at which a cut is worth a half
_SMOOTH = 2.5  # Over n frames, a steady sound seldom changes by this many spreads over √n.
_FALL_DB = 300  # A cut loses a part of its worth for each dB that the sound falls, up to a tenth.
_LEEWAY = 0.05  # clips. A piece that is off by this much costs as much as one of any length.
_SAME_DB = 2  # Pieces whose backgrounds differ by less are parts of one scene.
_DIP_DB = 45  # Between short sounds, a dip this deep adds 1 to a cut's worth.


Span = tuple[int, int]  # frames, from the first up to the end


class Piece(NamedTuple):
    span: Span
    heard: Span  # what the model is given for it
    joined: bool  # No lasting change parts it from the previous piece.


class Cutter:
    """`clip` is the length of a training clip, in hops."""

    def __init__(self, outline: Outline, clip: int, keep_quiet: bool) -> None:
        self._quiet = FLOOR_DB if keep_quiet else max(outline.faintest - QUIET_DB, FLOOR_DB)
        self._clip, self._usual = clip, max(1, round(outline.filled * clip))
        self.padded = outline.filled < 0.95
        """Whether most training clips are a shorter sound, followed by digital silence."""
        self._reaches = min(8, self._usual // 12 + 1), min(32, self._usual // 5 + 1)
        self._smooth = _SMOOTH * np.mean(np.power(self._reaches, -0.5))
        self._by_chance = _worth_of(1.25 * self._smooth)  # The best of many cuts may reach this.
        # The cost of a piece of each length. Each of its two ends earns that cut's worth.
        lengths = np.arange(int(LONGEST * clip) + 1).clip(1)
        if self.padded:
            self._costs = 1.5 + 2.5 * np.log(lengths / self._usual) ** 2
        else:
            off = np.abs(lengths - clip)
            near = 1 + off / 100 + np.maximum(off - SLACK, 0) / (_LEEWAY * clip)
            self._costs = np.minimum(near, 2 * np.maximum(lengths / clip, 1))

    def __call__(self, spectrogram: Floats) -> list[Piece]:
        """The pieces in order. They do not overlap, and may leave out what is quiet or brief."""
        levels = spectrogram.max(0)
        lowest = FLOOR_DB if self.padded else self._quiet - _DEPTH_DB
        bands = pool(np.maximum(spectrogram, lowest), max(1, len(spectrogram) // _BANDS), 0)
        loud, changes = levels > self._quiet, self._changes(bands)
        worth = self._worth(changes, np.append(levels, FLOOR_DB))
        starts = np.zeros(len(worth), np.intp)
        gaps = (levels <= FLOOR_DB) & self.padded
        _best_starts(worth, loud, gaps, self._costs, np.zeros((2, len(worth))), starts)
        spans, end = [], len(levels)
        while end:
            if starts[end] < end - 1 or loud[end - 1]:
                spans.append((int(starts[end]), end))
            end = int(starts[end])
        kept = self._worth_hearing(spans[::-1], levels, loud)
        if self.padded:
            return [Piece(span, span, joined=False) for span in kept]
        touching = [(a, b) for a, b in pairwise(kept) if a[1] == b[0]]
        through = {
            cut
            for _, (cut, _) in touching
            if worth[cut] < self._by_chance and loud[cut - 1 : cut + 1].all()
        }
        joined = {
            b for a, b in touching if changes[b[0]] < self._smooth or _one_scene(a, b, bands, loud)
        }
        return [Piece(*self._placed(span, through, loud), span in joined) for span in kept]

    def _placed(self, span: Span, through: set[int], loud: Mask) -> tuple[Span, Span]:
        """A piece and what is heard for it. `through` are the cuts that run through a sound.

        What is left over at either end of a long sound is heard with more of that sound, and not
        with whatever lies beyond.
        """
        first, end = span
        if (first in through) == (end in through):
            return span, span
        sounding = first + np.flatnonzero(loud[first:end])
        if first in through:
            end = int(sounding[-1]) + 1
            return (first, end), (min(first, end - 1 - self._clip), end - 1)
        first = int(sounding[0])
        return (first, end), (first + 1, max(end, first + 1 + self._clip))

    def _worth(self, changes: Floats, levels: Floats) -> Floats:
        """What a piece earns by starting or ending at each frame."""
        worth: Floats = _worth_of(changes)
        reach = self._reaches[0]
        if self.padded:
            return worth + np.minimum((_highest(levels, self._clip // 4) - levels) / _DIP_DB, 1)
        # A cut just beside a change would leave a sliver of one sound in the other's piece.
        worth *= np.square(changes / (_highest(changes, reach) + 1e-9))
        # Other things equal, a brief sound starts its piece. At the end, pooling might cut it off.
        around = np.pad(levels, reach, "edge")
        falls = around[: -2 * reach] - around[2 * reach :]
        return worth * (1 - np.clip(falls / _FALL_DB, 0, 0.1))

    def _changes(self, bands: Floats) -> Floats:
        """At each frame, and one past the last: how far the spectrum moves, against its spread."""
        margin, count = max(self._reaches), bands.shape[1] + 1
        bands = np.pad(bands, ((0, 0), (margin + 1, margin + 1)), "edge")
        sums, squares = (np.cumsum(each, 1, np.float64) for each in (bands, bands * bands))
        total = np.zeros(count)
        for reach in self._reaches:
            early = slice(margin - reach, margin + count + 1)
            late = slice(margin, margin + count + reach + 1)
            means, powers = (
                (each[:, late] - each[:, early]).astype(np.float32) / reach
                for each in (sums, squares)
            )
            before, after = slice(count), slice(-count, None)
            spreads = np.abs(powers - means * means)
            spread = np.sqrt((spreads[:, after] + spreads[:, before]) / 2 + _JITTER_DB**2)
            total += (np.abs(means[:, after] - means[:, before]) / spread).mean(0)
        return total / len(self._reaches)

    def _worth_hearing(self, spans: list[Span], levels: Floats, loud: Mask) -> list[Span]:
        """Without the quiet spans, and the scraps beside a louder sound."""
        spans = [(first, end) for first, end in spans if loud[first:end].any()]
        peaks, kept, edge = [levels[first:end].max() for first, end in spans], [], self._reaches[0]
        for index, (first, end) in enumerate(spans):
            louder = [
                other
                for other in (index - 1, index + 1)
                if 0 <= other < len(spans)
                and peaks[other] >= peaks[index]
                and max(spans[other][0] - end, first - spans[other][1]) <= edge
            ]
            brief = end - first < self._usual / 2
            if not (louder and (brief or not loud[first + edge : end - edge].any())):
                kept.append((first, end))
        return kept


def _one_scene(a: Span, b: Span, bands: Floats, loud: Mask) -> bool:
    """Whether two pieces have one audible background, so that any change between them is brief."""
    if loud[a[0] : b[1]].mean() < 0.75:
        return False
    first, second = (np.sort(bands[:, start:end])[:, (end - start) // 4] for start, end in (a, b))
    return bool(np.abs(first - second).mean() < _SAME_DB)


def _worth_of(change: Any) -> Any:
    return change / (change + _HALF_WORTH)


def _highest(values: Floats, reach: int) -> Floats:
    """The greatest value within `reach` places of each."""
    return np.asarray(sliding_window_view(np.pad(values, reach, "edge"), 2 * reach + 1).max(1))


@kernel
def _best_starts(worth: Any, loud: Any, gaps: Any, costs: Any, work: Any, starts: Any) -> None:
    """For each end, the start of the last piece in the best cutting up to there.

    A quiet frame may be skipped at no cost, and no piece holds a frame of `gaps`.
    """
    best, opening, earliest = work[0], work[1], 0
    opening[0] = worth[0]
    for end in range(1, len(worth)):
        earliest = end if gaps[end - 1] else max(earliest, end - len(costs) + 1)
        score, start = -np.inf, end - 1
        for first in range(earliest, end):
            candidate = opening[np.uintp(first)] - costs[np.uintp(end - first)]
            if candidate > score:
                score, start = candidate, first
        score += worth[end]
        if not loud[end - 1] and best[end - 1] >= score:
            score, start = best[end - 1], end - 1
        best[end], opening[end], starts[end] = score, score + worth[end], start
