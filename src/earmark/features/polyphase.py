"""The resampler's banded product as a Numba kernel. BLAS spends most of its time on packing it."""

from typing import Any

from earmark.simd import DOUBLES, inline, kernel, load, splat, store

_ROWS = 4


@inline
def _term(rows: Any, row: int, source: int, weights: Any) -> Any:
    sample = splat(rows, min(row, len(rows) - 1), source)
    return sample * weights[0], sample * weights[1]


@inline
def _terms(rows: Any, row: int, source: int, weights: Any, tap: int) -> Any:
    pair = load(weights, tap, 0), load(weights, tap, DOUBLES)
    return (
        _term(rows, row, source + tap, pair),
        _term(rows, row + 1, source + tap, pair),
        _term(rows, row + 2, source + tap, pair),
        _term(rows, row + 3, source + tap, pair),
    )


@inline
def _sum(a: Any, b: Any) -> Any:
    return a[0] + b[0], a[1] + b[1]


@kernel
def product(rows: Any, sources: Any, weights: Any, result: Any) -> None:
    """result[:, band] = rows[:, sources[band]] @ weights[band], for bands two vectors wide."""
    for row in range(0, len(rows), _ROWS):
        for band in range(len(weights)):
            first, taps = sources[band, 0], weights[band]
            a, b, c, d = _terms(rows, row, first, taps, 0)
            for tap in range(1, sources[band, 1] - first):
                p, q, r, s = _terms(rows, row, first, taps, tap)
                a, b, c, d = _sum(a, p), _sum(b, q), _sum(c, r), _sum(d, s)
            for offset, (low, high) in enumerate((a, b, c, d)):
                store(low, result, min(row + offset, len(rows) - 1), band, 0)
                store(high, result, min(row + offset, len(rows) - 1), band, DOUBLES)
