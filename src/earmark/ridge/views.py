"""What the built-in description measures in a spectrogram. No measure depends on its units."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from earmark.ridge.clips import Floats, pool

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
        (1, _texture(chunk - mean[:, :, None])),
        (1, [_patterns(chunk, attention)]),
        (2, _course(bands, attention)),
    ]
    total = sum(weight for weight, _ in families)
    return [
        (weight / total / len(family), view.reshape(len(chunk), -1))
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


def _texture(motion: Floats) -> list[Floats]:
    """How fast each band changes, its rhythm and its range, and which bands move together."""
    in_time, in_frequency = [], []
    rows = motion
    for band in (8, 4, 2, 1):
        cells = rows
        for _ in range(4):
            in_time.append(pool(np.abs(_steps(cells, 2)).mean(2), band, 1))
            in_frequency.append(pool(np.abs(_steps(cells, 1)).mean(2), band, 1))
            cells = pool(cells, 3, 2)
        bands, rows = rows, pool(rows, 2, 1)
    frames = motion.shape[2]
    power = np.square(np.abs(np.fft.rfft(bands)))
    edges = np.unique(np.geomspace(1, power.shape[2], 13).astype(int)[:-1] % power.shape[2])
    rhythm = np.add.reduceat(power, edges, axis=2)
    quantiles = np.sort(bands)[:, :, (frames * np.array([0.02, 0.1, 0.5, 0.9, 0.98])).astype(int)]
    slow = pool(bands, 4, 2)
    slow = (slow - slow.mean(2, keepdims=True)) / (slow.std(2, keepdims=True) + TINY)
    together = (slow @ slow.swapaxes(1, 2))[:, *np.triu_indices(slow.shape[1])]
    sizes = [np.hstack(in_time), np.hstack(in_frequency), np.sqrt(rhythm), motion.std(2)]
    # A root tames large values as a logarithm would, but needs no floor in the data's units.
    return [*(size**0.25 for size in sizes), quantiles, together]


def _patterns(chunk: Floats, attention: Floats) -> Floats:
    """How strongly and how steadily small shapes, such as sweeps and harmonics, show in a band."""
    cells = pool(_in_bands(chunk, 64), 2, 2)
    cells = np.pad(cells, ((0, 0), *((0, max(0, 6 - size)) for size in cells.shape[1:])), "edge")
    patches = sliding_window_view(cells, (6, 6), axis=(1, 2))[:, ::2, ::2]
    found = np.maximum(patches.reshape(*patches.shape[:3], -1) @ _shapes(), 0)
    middles = np.minimum(6 + 4 * np.arange(found.shape[2]), attention.shape[1] - 1)
    weights = _shares(attention[:, middles], 1)[:, None, None]
    mean = _in_bands((weights @ found)[:, :, 0], 8)
    root_mean_square = _in_bands(np.sqrt(weights @ np.square(found))[:, :, 0], 8)
    return np.hstack([np.sqrt(mean), mean / (root_mean_square + TINY)])


def _course(bands: Floats, attention: Floats) -> list[Floats]:
    """How the spectrum's outline moves through the sound, wherever and however long the sound is.

    The clip's own mean spectrum is taken away, and with it most of a voice or a microphone.
    """
    weights = attention[:, :, None]
    bands = np.maximum(bands, (bands @ weights).mean(1, keepdims=True))
    outline = fft.dct(bands - bands @ weights, axis=1)[:, :10]
    emphasis = np.sqrt(np.arange(1, outline.shape[1] + 1, dtype=np.float32))[:, None]
    steps, slower = pool(outline, 3, 2) * emphasis, _shares(pool(attention, 3, 1), 1)
    padded = np.pad(steps, ((0, 0), (0, 0), (2, 2)), "edge")
    moves = np.hstack([padded[:, :, first : first + steps.shape[2]] for first in range(5)])
    moves /= np.linalg.norm(moves, axis=1, keepdims=True) + TINY
    found = np.maximum(_normal(128, moves.shape[1]) @ moves - 0.5, 0)
    return [
        outline @ _stretches(attention, 8),
        np.sqrt(found @ slower[:, :, None]),
        np.sqrt(found @ _stretches(slower, 3)),
    ]


def _attention(bands: Floats) -> Floats:
    """A share for each frame: most for the loudest, and none for the silence that pads a clip."""
    level = np.sort(bands, 1)[:, -max(1, bands.shape[1] // 4) :].mean(1)
    sounding = np.ptp(bands, axis=1) > 0
    top = level.max(1, keepdims=True)
    bottom = np.where(sounding, level, top).min(1, keepdims=True)
    loudness = np.clip((level - bottom) / (top - bottom + TINY), 0, 1) * sounding
    return _shares(np.square(loudness) + 1e-9, 1)


def _stretches(attention: Floats, count: int) -> Floats:
    """[clip, frame, stretch]: weights for successive stretches that get equal attention."""
    elapsed = (np.cumsum(attention, 1) - attention / 2)[:, :, None] * count
    nearness = np.exp(-0.5 * np.square((elapsed - np.arange(count, dtype=np.float32) - 0.5) / 0.6))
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


def _in_bands(values: Floats, count: int) -> Floats:
    return pool(values, max(1, values.shape[1] // count), 1)


def _shares(values: Floats, axis: int) -> Floats:
    return np.asarray(values / values.sum(axis, keepdims=True))


def _centred(values: Floats) -> Floats:
    return np.asarray(values - values.mean(1, keepdims=True))


def _steps(values: Floats, axis: int) -> Floats:
    return np.diff(values, axis=axis) if values.shape[axis] > 1 else values
