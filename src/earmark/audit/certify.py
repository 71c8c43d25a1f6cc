"""Predictions that provably survive a change to the clip, by smoothing any classifier."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from earmark.errors import InputError
from earmark.ridge.clips import Clips, Floats, Indices, chunks

Predict = Callable[[NDArray[np.float32]], Indices]
ABSTAIN = -1
BATCH = 64


def gaussian(
    predict: Predict,
    clip: Floats,
    classes: int,
    sigma: float,
    draws: int,
    alpha: float,
    rng: np.random.Generator,
) -> tuple[int, float]:
    """The smoothed prediction and the L2 radius within which it holds, in the units of `clip`.

    This is CERTIFY of Cohen, Rosenfeld and Kolter (2019): it is wrong with probability at most
    `alpha`. Choosing the class costs a tenth as many calls again, on top of `draws`.
    """

    def votes(count: int) -> Indices:
        tally = np.zeros(classes, np.intp)
        for start in range(0, count, BATCH):
            noise = rng.standard_normal((min(BATCH, count - start), *clip.shape), np.float32)
            noisy = (clip + sigma * noise).astype(np.float32)
            tally += np.bincount(predict(noisy), minlength=classes)
        return tally

    # The bound is valid only on draws that played no part in choosing the class.
    guess = int(votes(max(10, draws // 10)).argmax())
    hits = int(votes(draws)[guess])
    lowest = stats.beta.ppf(alpha, hits, draws - hits + 1) if hits else 0.0
    if lowest <= 0.5:
        return ABSTAIN, 0.0
    return guess, float(sigma * stats.norm.ppf(lowest))


def bands(predict: Predict, clips: Clips, classes: int, band: int) -> tuple[Indices, Indices]:
    """Each clip's vote over disjoint bands of frames, and the widest patch that cannot change it.

    The patch may have any height, place and content. A tie goes to the lower class index. Frames
    after the last whole band are never looked at, so a patch there changes nothing.
    """
    _, height, width = clips.shape
    count = width // band
    if count == 0:
        raise InputError(
            f"certify.band is {band} frames, but a clip has only {width}. Lower certify.band."
        )
    predictions, widths = np.zeros((2, len(clips)), np.intp)
    for where, chunk in chunks(clips):
        crops = chunk[:, :, : count * band].reshape(-1, height, count, band).swapaxes(1, 2)
        votes = np.asarray(predict(crops.reshape(-1, height, band))).reshape(-1, count)
        predictions[where], safe = _tally(votes, classes)
        # One frame more than this can straddle one band more.
        widths[where] = np.maximum(0, (safe - 1) * band + 1)
    return predictions, widths


def _tally(votes: Indices, classes: int) -> tuple[Indices, Indices]:
    """The winners, and how many adjacent bands could vote for any rival without unseating them."""
    running = np.pad(np.eye(classes, dtype=np.intp)[votes], ((0, 0), (1, 0), (0, 0))).cumsum(1)
    total = running[:, -1:]
    winner = total.argmax(2, keepdims=True)
    index = np.arange(classes)
    safe = np.zeros(len(votes), np.intp)
    for lost in range(1, votes.shape[1] + 1):
        kept = total - (running[:, lost:] - running[:, :-lost])
        lead = np.take_along_axis(kept, winner, 2) - (kept + lost)
        safe += ((lead >= (index < winner)) | (index == winner)).all((1, 2))
    return winner.ravel(), safe
