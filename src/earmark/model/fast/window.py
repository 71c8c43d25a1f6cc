"""What every block does with a 2×2 window of its convolution's output, 16 channels at a time.

A window is four vectors in reading order, and `at` is its (clip, row, column, first channel) in
the pooled output. A window that hangs over an odd edge counts for BatchNorm but is not pooled.
"""

from typing import Any

from earmark.simd import add_to, if_above, inline, load, store, zero


@inline
def maximum(a: Any, b: Any) -> Any:
    return if_above(b, a, b, a)


@inline
def _trimmed(window: Any, row: int, column: int, size: Any) -> Any:
    """A window that hangs over the edge, with zeros for what lies outside."""
    a, b, c, _ = window
    height, width = size[0] - 2 * row, size[1] - 2 * column
    return (
        a if height > 0 and width > 0 else zero(),
        b if height > 0 and width > 1 else zero(),
        c if height > 1 and width > 0 else zero(),
        zero(),
    )


@inline
def pool(window: Any, at: Any, size: Any, pooled: Any, sums: Any, band: int) -> None:
    """Store the maximum, and add the values and their squares to sums[clip, band], if given."""
    clip, row, column, lane = at
    if row < pooled.shape[1] and column < pooled.shape[2]:
        a, b, c, d = window
        store(maximum(maximum(a, b), maximum(c, d)), pooled, clip, row, column, lane)
    else:
        a, b, c, d = _trimmed(window, row, column, size)
    if sums is not None:
        add_to(a + b + c + d, sums, clip, band, 0, lane)
        add_to(a * a + b * b + c * c + d * d, sums, clip, band, 1, lane)


@inline
def unpool(window: Any, at: Any, size: Any, d_pooled: Any, d_sums: Any) -> Any:
    """The window's gradient, from those of what `pool` made. The first of equal values wins."""
    clip, row, column, lane = at
    a, b, c, d = window
    base, slope = load(d_sums, 0, lane), load(d_sums, 1, lane) + load(d_sums, 1, lane)
    da, db, dc, dd = base + slope * a, base + slope * b, base + slope * c, base + slope * d
    if row >= d_pooled.shape[1] or column >= d_pooled.shape[2]:
        return _trimmed((da, db, dc, dd), row, column, size)
    whole = load(d_pooled, clip, row, column, lane)
    upper = if_above(maximum(c, d), maximum(a, b), zero(), whole)
    lower = if_above(maximum(c, d), maximum(a, b), whole, zero())
    return (
        if_above(b, a, da, da + upper),
        if_above(b, a, db + upper, db),
        if_above(d, c, dc, dc + lower),
        if_above(d, c, dd + lower, dd),
    )
