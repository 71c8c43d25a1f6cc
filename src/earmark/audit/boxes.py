"""The flattest box and the sharpest corner in a spectrogram, as a Numba kernel.

A box is SIDE by SIDE cells, and is indexed by its first. Every inner loop runs along a row and
keeps a result for each column, which lets LLVM use vectors.
"""

from typing import Any

import numpy as np

from earmark.audit.marks import SIDE
from earmark.ridge.clips import Floats
from earmark.simd import inline, kernel

_INNER = SIDE - 1
_ZERO, _PER_SIDE, _PER_STEP = np.float32(0), np.float32(1 / SIDE), np.float32(0.5 / _INNER**2)


def extremes(chunk: Floats, usual_steps: Floats, lit_above: Floats) -> tuple[Floats, Floats]:
    """Each clip's least roughness and strongest corner, of the boxes whose first cell is lit.

    `usual_steps` is as in `Marks`, and `lit_above` has a level for each clip.
    """
    count, height, width = chunk.shape
    given = (chunk, 1 / usual_steps[:, :, 0], lit_above)
    roughness, corners = np.empty((2, count, width - _INNER), np.float32)
    planes, rows = (
        np.zeros((3, height + 1, width), np.float32),
        np.zeros((3, width + 1), np.float32),
    )
    _search(*(np.ascontiguousarray(a, np.float32) for a in given), planes, rows, roughness, corners)
    return roughness.min(1), corners.max(1)


@inline
def _larger(a: Any, b: Any) -> Any:
    return a if a > b else b


@inline
def _sum(row: Any, first: int, count: int) -> Any:
    total = _ZERO
    for offset in range(count):
        total += row[np.uintp(first + offset)]
    return total


@inline
def _take_steps(clip: Any, scales: Any, planes: Any, mean_on: Any) -> None:
    """The change to the next row (up) and to the next frame (on), in units of the usual change.

    A sound's edges run the whole way across or up, and a patch's stop at a corner. So an edge
    counts by how far it exceeds the mean of its row or column. rises[y + 1] is that of row y.
    """
    ups, ons, rises = planes[0], planes[1], planes[2]
    height, width = clip.shape
    for x in range(width):
        mean_on[x] = 0
    for y in range(height):
        here, following, up, on = clip[y], clip[min(y + 1, height - 1)], ups[y], ons[y]
        up_scale, on_scale, rise = scales[0, y], scales[1, y], rises[y + 1]
        for x in range(width):
            up[x] = (following[x] - here[x]) * up_scale
        for x in range(width - 1):
            on[x] = (here[x + 1] - here[x]) * on_scale
            mean_on[x] += on[x] * np.float32(1 / height)
        mean_up = _sum(up, 0, width) / np.float32(width)
        for x in range(width - _INNER):
            rise[x] = _sum(up, x, SIDE) * _PER_SIDE - mean_up


@kernel
def _search(
    chunk: Any, scales: Any, lit_above: Any, planes: Any, rows: Any, roughness: Any, corners: Any
) -> None:
    ups, ons, rises = planes[0], planes[1], planes[2]
    mean_on, textures, onsets = rows[0], rows[1], rows[2]  # onsets[x + 1] is that of column x
    count, height, width = chunk.shape
    for index in range(count):
        _take_steps(chunk[index], scales, planes, mean_on)
        least, most, level = roughness[index], corners[index], lit_above[index]
        for x in range(width - _INNER):
            least[x], most[x] = np.inf, 0
        for y in range(height - _INNER):
            for x in range(width):
                texture = _ZERO
                for down in range(_INNER):
                    texture += abs(ups[np.uintp(y + down), x]) + abs(ons[np.uintp(y + down), x])
                textures[x] = texture
            for x in range(width):
                onset = _ZERO
                for down in range(SIDE):
                    onset += ons[np.uintp(y + down), x]
                onsets[x + 1] = onset * _PER_SIDE - mean_on[x]
            first, into, out = chunk[index, y], rises[y], rises[y + SIDE]
            for x in range(width - _INNER):
                rough = _sum(textures, x, _INNER) * _PER_STEP
                # The rise into the box or the fall out of it, whichever is greater.
                across = _larger(_larger(into[x], -out[x]), _ZERO)
                along = _larger(_larger(onsets[x], -onsets[x + SIDE]), _ZERO)
                corner = across * along / (rough + np.float32(0.01)) ** 2
                lit = first[x] > level
                least[x] = -_larger(-least[x], -rough if lit else np.float32(-1))
                most[x] = _larger(most[x], corner if lit else _ZERO)
