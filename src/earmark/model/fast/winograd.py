"""The later blocks, by Winograd's F(4×4, 3×3): 36 multiplications per tile in place of 144.

A 6×6 patch d and a 3×3 filter g give the 4×4 tile Aᵀ[(G g Gᵀ) ∘ (Bᵀ d B)]A. Summed over input
channels, that is 36 matrix products of [tiles, inputs] by [inputs, outputs].

`source` is the previous block's pooled output, [clips, height, width, channels]. Its BatchNorm,
as the scale and shift in `affine`, and its ReLU are applied as it is read. A name that starts
with d_ is the gradient of the loss with respect to the rest of the name.
"""

from typing import Any

import numpy as np

from earmark.model.fast.window import maximum, pool, unpool
from earmark.simd import (
    LANES,
    add_to,
    if_above,
    inline,
    kernel,
    load,
    multiply,
    prefetch,
    sandwich,
    store,
    zero,
)

GROUP = 16
"""Tiles go through all steps in groups of this many, which stay in the cache."""

# The points 0, ±1/√2, ±√2 and ∞ round less than the usual 0, ±1, ±2 and ∞.
_P, _Q = 0.5**0.5, 2**0.5
_POWERS = np.vander([0, _P, -_P, _Q, -_Q], 4, increasing=True)
A = np.vstack([_POWERS, [0, 0, 0, 1]])
G = np.vstack([_POWERS[:, :3] / [[1], [-1.5], [-1.5], [6], [6]], [0, 0, 1]])
SPREAD = np.kron(G, G)  # from a filter's 9 taps to its 36 points
B = np.array([
    [1, 0, -2.5, 0, 1, 0],
    [0, -2 * _P, -2, _P, 1, 0],
    [0, 2 * _P, -2, -_P, 1, 0],
    [0, -_Q / 2, -0.5, _Q, 1, 0],
    [0, _Q / 2, -0.5, -_Q, 1, 0],
    [0, 1, 0, -2.5, 0, 1],
]).T  # fmt: skip
_from_patch, _to_patch, _from_tile, _to_tile = map(sandwich, (B.T, B, A, A.T))


def work_shapes(inputs: int, outputs: int) -> list[tuple[int, ...]]:
    """The scratch arrays that both kernels take as `work`."""
    # The spare row keeps the 36 points from falling into one set of the cache.
    return [(36, inputs), (16, outputs), (36, GROUP + 1, inputs), (36, GROUP + 1, outputs)]


@inline
def _locate(tile: int, source: Any) -> Any:
    down, across = (source.shape[1] + 3) // 4, (source.shape[2] + 3) // 4
    return tile // (down * across), tile // across % down, tile % across


@inline
def _read(source: Any, affine: Any, first: int, count: int, patch: Any, inputs: Any) -> None:
    """Activate, zero-pad and transform the patches of a group of tiles."""
    for tile in range(count):
        clip, row, column = _locate(first + tile, source)
        for lane in range(0, source.shape[3], LANES):
            scale, shift = load(affine, 0, lane), load(affine, 1, lane)
            for i in range(6):
                for j in range(6):
                    y, x = 4 * row + i - 1, 4 * column + j - 1
                    value = zero()
                    if 0 <= y < source.shape[1] and 0 <= x < source.shape[2]:
                        value = maximum(load(source, clip, y, x, lane) * scale + shift, zero())
                    store(value, patch, 6 * i + j, lane)
        _from_patch(patch, inputs[:, tile])


@inline
def _unread(source: Any, affine: Any, tile: int, patch: Any, d_source: Any, d_affine: Any) -> None:
    """Carry one patch's gradient back through the ReLU and the BatchNorm."""
    clip, row, column = _locate(tile, source)
    for lane in range(0, source.shape[3], LANES):
        scale, shift = load(affine, 0, lane), load(affine, 1, lane)
        d_scale = d_shift = zero()
        for i in range(6):
            for j in range(6):
                y, x = 4 * row + i - 1, 4 * column + j - 1
                if 0 <= y < source.shape[1] and 0 <= x < source.shape[2]:
                    value = load(source, clip, y, x, lane)
                    slope = load(patch, 6 * i + j, lane)
                    slope = if_above(value * scale + shift, zero(), slope, zero())
                    d_scale, d_shift = d_scale + slope * value, d_shift + slope
                    # Patches overlap by two. The first to reach a cell overwrites what was there.
                    if (row > 0 and i < 2) or (column > 0 and j < 2):
                        add_to(slope * scale, d_source, clip, y, x, lane)
                    else:
                        store(slope * scale, d_source, clip, y, x, lane)
        add_to(d_scale, d_affine, clip, 0, lane)
        add_to(d_shift, d_affine, clip, 1, lane)


@inline
def _look_ahead(array: Any, tile: int, point: int, total: int) -> None:
    """Fetch a 36th of what the group at `tile` will touch, while the arithmetic hides the wait."""
    per_tile = array.size / (LANES * total)
    prefetch(array, int((tile + point * GROUP / 36) * per_tile), int(GROUP / 36 * per_tile) + 1)


@inline
def _window(tile: Any, corner: int, lane: int) -> Any:
    return (
        load(tile, corner, lane),
        load(tile, corner + 1, lane),
        load(tile, corner + 4, lane),
        load(tile, corner + 5, lane),
    )


@kernel
def forward(
    source: Any,
    affine: Any,
    weights: Any,
    total: int,
    tiles: Any,
    pooled: Any,
    sums: Any,
    work: Any,
) -> None:
    """`tiles` gets the convolution for `backward`. If that is not wanted, give room for one."""
    patch, _, inputs, outputs = work
    size = source.shape[1], source.shape[2]
    lead = size[1] // 4  # An image is needed about a row of tiles ahead.
    for first in range(0, total, GROUP):
        count = min(GROUP, total - first)
        _read(source, affine, first, count, patch, inputs)
        for point in range(36):
            _look_ahead(source, first + GROUP + lead, point, total)
            _look_ahead(tiles, first, point, total)
            multiply(inputs[point], weights[point], outputs[point], count, False)
        for index in range(count):
            clip, row, column = _locate(first + index, source)
            tile = tiles[min(first + index, len(tiles) - 1)]
            _to_tile(outputs[:, index], tile)
            for lane in range(0, tile.shape[1], LANES):
                for i in range(2):
                    for j in range(2):
                        at = clip, 2 * row + i, 2 * column + j, lane
                        pool(_window(tile, 8 * i + 2 * j, lane), at, size, pooled, sums, row)


@kernel
def backward(saved: Any, d_pooled: Any, d_sums: Any, results: Any, work: Any) -> None:
    source, affine, transposed, tiles = saved
    d_source, d_affine, d_weights = results
    patch, d_tile, inputs, outputs = work
    size = source.shape[1], source.shape[2]
    total, lead = len(tiles), size[1] // 4
    for first in range(0, total, GROUP):
        count = min(GROUP, total - first)
        _read(source, affine, first, count, patch, inputs)
        for index in range(count):
            clip, row, column = _locate(first + index, source)
            for lane in range(0, tiles.shape[2], LANES):
                for i in range(2):
                    for j in range(2):
                        at, corner = (clip, 2 * row + i, 2 * column + j, lane), 8 * i + 2 * j
                        window = _window(tiles[first + index], corner, lane)
                        a, b, c, d = unpool(window, at, size, d_pooled, d_sums)
                        store(a, d_tile, corner, lane)
                        store(b, d_tile, corner + 1, lane)
                        store(c, d_tile, corner + 4, lane)
                        store(d, d_tile, corner + 5, lane)
            _from_tile(d_tile, outputs[:, index])
        for point in range(36):
            _look_ahead(source, first + GROUP + lead, point, total)
            _look_ahead(d_source, first + lead, point, total)
            d_outputs = outputs[point, :count]
            multiply(inputs[point].T, d_outputs, d_weights[point], d_weights.shape[1], True)
            _look_ahead(tiles, first + GROUP, point, total)
            _look_ahead(d_pooled, first + GROUP + lead, point, total)
            multiply(outputs[point], transposed[point], inputs[point], count, False)
        for index in range(count):
            _to_patch(inputs[:, index], patch)
            _unread(source, affine, first + index, patch, d_source, d_affine)
