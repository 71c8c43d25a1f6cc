"""The first block. With one input channel, convolving again is cheaper than saving the result.

`images` is [clips, height + 3, width + 3], with a border of zeros that is one wide at the top and
left. `weights` is [9, channels]. Sums are kept per clip and row, so float32 is precise enough.
"""

from typing import Any

from earmark.model.fast.window import pool, unpool
from earmark.simd import LANES, add_to, inline, kernel, load, splat, zero


@inline
def _under(images: Any, at: Any, tap: int) -> Any:
    """The inputs that one of the nine weights meets in a window."""
    clip, y, x = at[0], 2 * at[1] + tap // 3, 2 * at[2] + tap % 3
    return (
        splat(images, clip, y, x),
        splat(images, clip, y, x + 1),
        splat(images, clip, y + 1, x),
        splat(images, clip, y + 1, x + 1),
    )


@inline
def _convolve(images: Any, weights: Any, at: Any) -> Any:
    a = b = c = d = zero()
    for tap in range(9):
        weight = load(weights, tap, at[3])
        p, q, r, s = _under(images, at, tap)
        a, b, c, d = a + weight * p, b + weight * q, c + weight * r, d + weight * s
    return a, b, c, d


@kernel
def forward(images: Any, weights: Any, pooled: Any, sums: Any) -> None:
    size = images.shape[1] - 3, images.shape[2] - 3
    for clip in range(len(images)):
        for row in range((size[0] + 1) // 2):
            for lane in range(0, weights.shape[1], LANES):
                for column in range((size[1] + 1) // 2):
                    at = clip, row, column, lane
                    pool(_convolve(images, weights, at), at, size, pooled, sums, row)


@kernel
def backward(images: Any, weights: Any, d_pooled: Any, d_sums: Any, d_weights: Any) -> None:
    size = images.shape[1] - 3, images.shape[2] - 3
    for clip in range(len(images)):
        for row in range((size[0] + 1) // 2):
            for lane in range(0, weights.shape[1], LANES):
                for column in range((size[1] + 1) // 2):
                    at = clip, row, column, lane
                    a, b, c, d = unpool(_convolve(images, weights, at), at, size, d_pooled, d_sums)
                    for tap in range(9):
                        p, q, r, s = _under(images, at, tap)
                        add_to(a * p + b * q + c * r + d * s, d_weights, clip, tap, lane)
