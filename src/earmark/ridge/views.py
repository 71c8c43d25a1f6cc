"""What the built-in description measures in a spectrogram. No measure depends on its units.

Export traces this code with torch tensors, so it keeps to what NumPy and torch share, through `xp`.
NumPy itself makes only constants, and nothing asks for the number of clips with `len`.
"""

from functools import cache
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from earmark.ridge.clips import Floats, Indices, namespace, pool

ROWS = 128  # taller spectrograms are averaged down to this
TINY = 1e-20


def views(chunk: Floats) -> list[tuple[float, Floats]]:
    """Each view of some [clips, rows, frames] as [clips, values], with weights that sum to 1."""
    chunk = pool(chunk, -(-chunk.shape[1] // ROWS), 1)
    mean = chunk.mean(2)
    bands = _in_bands(chunk, 32)
    attention = _attention(bands)
    # The first four families ignore the order of events, so the one that follows it counts twice.
    families = [
        (1, [mean, _centred(mean), _steps(mean, 1), _steps(pool(mean, 4, 1), 1)]),
        (1, _sub_bands(mean)),
        (1, _texture(chunk)),
        (1, [_patterns(chunk, attention)]),
        (2, _course(bands, attention)),
    ]
    total = sum(weight for weight, _ in families)
    return [
        (weight / total / len(family), view.reshape(chunk.shape[0], -1))
        for weight, family in families
        for view in family
    ]


def _sub_bands(mean: Floats) -> list[Floats]:
    """The shape of the mean spectrum in overlapping quarters and eighths."""
    height = mean.shape[1]
    return [
        _centred(mean[:, start : start + size])
        for size in (max(1, height // 4), max(1, height // 8))
        for start in range(0, height - size + 1, max(1, size // 2))
    ]


def _texture(chunk: Floats) -> list[Floats]:
    """How fast each band changes, its rhythm and its range, and which bands move together."""
    xp, in_time, in_frequency = namespace(chunk), [], []
    rows = motion = _from_first(chunk, 2)
    motion -= motion.mean(2, keepdims=True)
    for band in (8, 4, 2, 1):
        cells = rows
        for _ in range(4):
            in_time.append(pool(abs(_steps(cells, 2)).mean(2), band, 1))
            in_frequency.append(pool(abs(_steps(cells, 1)).mean(2), band, 1))
            cells = pool(cells, 3, 2)
        bands, rows = rows, pool(rows, 2, 1)
    frames = motion.shape[2]
    power = xp.square(abs(xp.fft.rfft(bands)))
    edges = np.unique(np.geomspace(1, power.shape[2], 13).astype(int)[:-1] % power.shape[2])
    rates = pairwise([*edges.tolist(), power.shape[2]])
    rhythm = xp.stack([power[:, :, low:high].sum(2) for low, high in rates], axis=2)
    ranks = (frames * np.array([0.02, 0.1, 0.5, 0.9, 0.98])).astype(int)
    quantiles = _take(xp.sort(bands, axis=2, stable=False), ranks)
    slow = pool(bands, 4, 2)
    slow = (slow - slow.mean(2, keepdims=True)) / (xp.std(slow, axis=2, keepdims=True) + TINY)
    upper = np.flatnonzero(np.tri(slow.shape[1]).T)
    together = _take((slow @ slow.swapaxes(1, 2)).reshape(slow.shape[0], -1), upper)
    sizes = [xp.hstack(in_time), xp.hstack(in_frequency), xp.sqrt(rhythm), xp.std(motion, axis=2)]
    # A root tames large values as a logarithm would, but needs no floor in the data's units.
    return [*(size**0.25 for size in sizes), quantiles, together]


def _patterns(chunk: Floats, attention: Floats) -> Floats:
    """How strongly and how steadily small shapes, such as sweeps and harmonics, show in a band."""
    xp, cells = namespace(chunk), pool(_in_bands(chunk, 64), 2, 2)
    flat, places = cells.reshape(cells.shape[0], -1), _patch_cells(*cells.shape[1:])
    patches = _take(flat, places.reshape(36, -1))
    patches -= _take(flat, places[0].reshape(1, -1))  # `_from_first`, without a large copy
    found = (patches.swapaxes(1, 2) @ xp.asarray(_shapes())).clip(min=0)
    found = found.reshape(found.shape[0], *places.shape[1:], -1)
    middles = np.minimum(6 + 4 * np.arange(found.shape[2]), attention.shape[1] - 1)
    weights = _shares(_take(attention, middles), 1)[:, None, None]
    mean = _in_bands((weights @ found)[:, :, 0], 8)
    root_mean_square = _in_bands(xp.sqrt(weights @ xp.square(found))[:, :, 0], 8)
    both: Floats = xp.hstack([xp.sqrt(mean), mean / (root_mean_square + TINY)])
    return both


def _course(bands: Floats, attention: Floats) -> list[Floats]:
    """How the spectrum's outline moves through the sound, wherever and however long the sound is.

    The clip's own mean spectrum is taken away, and with it most of a voice or a microphone.
    """
    xp, weights = namespace(bands), attention[:, :, None]
    bands = _from_first(xp.maximum(bands, (bands @ weights).mean(1, keepdims=True)), 2)
    outline = xp.asarray(_cosines(bands.shape[1])) @ (bands - bands @ weights)
    emphasis = xp.sqrt(xp.arange(1, outline.shape[1] + 1, dtype=xp.float32))[:, None]
    steps, slower = pool(outline, 3, 2) * emphasis, _shares(pool(attention, 3, 1), 1)
    padded = _take(steps, np.pad(np.arange(steps.shape[2]), 2, "edge"))
    moves = xp.hstack([padded[:, :, first : first + steps.shape[2]] for first in range(5)])
    moves /= xp.sqrt(xp.square(moves).sum(1, keepdims=True)) + TINY
    found = (xp.asarray(_normal(128, moves.shape[1])) @ moves - 0.5).clip(min=0)
    return [
        outline @ _stretches(attention, 8),
        xp.sqrt(found @ slower[:, :, None]),
        xp.sqrt(found @ _stretches(slower, 3)),
    ]


def _attention(bands: Floats) -> Floats:
    """A share for each frame: most for the loudest, and none for the silence that pads a clip."""
    xp = namespace(bands)
    ordered = xp.sort(bands, axis=1, stable=False)
    level = ordered[:, -max(1, bands.shape[1] // 4) :].mean(1)
    sounding = ordered[:, -1] > ordered[:, 0]
    top = xp.max(level, axis=1, keepdims=True)
    bottom = xp.min(xp.where(sounding, level, top), axis=1, keepdims=True)
    loudness = ((level - bottom) / (top - bottom + TINY)).clip(0, 1) * sounding
    return _shares(xp.square(loudness) + 1e-9, 1)


def _stretches(attention: Floats, count: int) -> Floats:
    """[clip, frame, stretch]: weights for successive stretches that get equal attention."""
    xp = namespace(attention)
    elapsed = (attention.cumsum(1) - attention / 2)[:, :, None] * count
    nearness = xp.exp(-0.5 * xp.square((elapsed - xp.arange(count, dtype=xp.float32) - 0.5) / 0.6))
    return _shares(nearness * attention[:, :, None] + 1e-12, 1)


@cache
def _normal(*shape: int) -> Floats:
    # NumPy promises never to change this generator's stream, which saved descriptions rely on.
    return np.random.RandomState(0).standard_normal(shape).astype(np.float32)


@cache
def _shapes() -> Floats:
    """[36 cells, 48 shapes]: smooth random filters that ignore the level."""
    smooth = _normal(48, 6, 6) / np.sqrt(np.hypot(*np.indices((6, 6)) + 0.5))
    return _centred(fft.idctn(smooth, axes=(1, 2), norm="ortho").reshape(48, -1)).T.astype("f4")


@cache
def _patch_cells(height: int, width: int) -> Indices:
    """[36, row, column]: the flat places of every other 6×6 patch. A small edge is repeated."""
    places = np.arange(height * width).reshape(height, width)
    places = np.pad(places, ((0, max(0, 6 - height)), (0, max(0, 6 - width))), "edge")
    patches = sliding_window_view(places, (6, 6))[::2, ::2]
    return patches.reshape(*patches.shape[:2], -1).transpose(2, 0, 1).copy()


@cache
def _cosines(bands: int) -> Floats:
    """[10, bands]: the first rows of the discrete cosine transform."""
    return np.asarray(fft.dct(np.eye(bands), axis=0)[:10], np.float32)


def _take(values: Floats, places: Indices) -> Floats:
    """`np.take` along the last axis, for which torch wants the places in one row."""
    xp = namespace(values)
    taken: Floats = xp.take(values, xp.asarray(places.ravel()), axis=values.ndim - 1)
    return taken.reshape(*values.shape[:-1], *places.shape)


def _from_first(values: Floats, axis: int) -> Floats:
    """Less the first along an axis. A flat stretch is then exactly zero, and not a rounding
    error that a root or a ratio would magnify, differently in each runtime.
    """
    return values - values[*(slice(None),) * axis, :1]


def _in_bands(values: Floats, count: int) -> Floats:
    return pool(values, max(1, values.shape[1] // count), 1)


def _shares(values: Floats, axis: int) -> Floats:
    shares: Floats = values / values.sum(axis, keepdims=True)
    return shares


def _centred(values: Floats) -> Floats:
    centred = _from_first(values, 1)
    centred -= centred.mean(1, keepdims=True)
    return centred


def _steps(values: Floats, axis: int) -> Floats:
    return namespace(values).diff(values, axis=axis) if values.shape[axis] > 1 else values
