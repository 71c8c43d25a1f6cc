"""A model of how labels go wrong, fitted to predictions that never saw the label they judge.

A clip's true class follows a softmax of its held-out predictions. Its label is then drawn from the
true class's row of a transition matrix. A hard class and a relabelled one leave different marks:
errors fade as the predictions grow surer, and flips do not.
"""

from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

from earmark.ridge.clips import Floats, Indices

BACKGROUND = 0.002  # the least share of any class that is taken to be mislabelled
TRUSTED_CLIPS = 2.0  # a prior: each class starts with this many clips known to be right
SLOPE, SLOPE_SPREAD = 6.0, 10.0  # a weak prior on the softmax, so that tiny datasets stay finite
CLASS_SLOPE_SPREAD = 3.0


@dataclass(frozen=True)
class Noise:
    log_likelihood: float
    rates: Floats  # [true class, label]
    posterior: Floats  # [clip, true class]
    parameters: Floats


def fit(predictions: Floats, labels: Indices, caps: Floats, start: Noise | None = None) -> Noise:
    """The likeliest model whose odds of each wrong label are at most `caps[true class, label]`."""
    count = predictions.shape[1]
    identity = np.eye(count)
    linear, given = np.ascontiguousarray(predictions.T), identity[:, labels]
    # Ridge outputs are nearer to probabilities than to logits. Without a concave term and a slope
    # for each class, the model would explain its own bad fit as mislabelling.
    concave = 0.3 * np.arcsinh(linear / 0.15)
    usual = np.r_[SLOPE, np.zeros(1 + count)]
    precision = np.r_[SLOPE_SPREAD, SLOPE_SPREAD, np.full(count, CLASS_SLOPE_SPREAD)] ** -2
    # Each parameter is scaled by roughly its standard error, which the optimiser needs.
    sizes = np.sqrt(given.sum(1) + 1)
    scale = np.r_[
        [np.sqrt(len(labels)) / 30] * 2, sizes / 15, sizes / 3, np.repeat(3 * sizes, count)
    ]

    def evaluate(scaled: Floats) -> tuple[Noise, Floats]:
        slopes, bias, odds = np.split(scaled / scale, [2 + count, 2 + 2 * count])
        odds = identity + odds.reshape(count, count)
        totals = odds.sum(1, keepdims=True)
        rates = odds / totals
        logits = (slopes[0] + slopes[2:, None]) * linear + slopes[1] * concave + bias[:, None]
        prior = special.softmax(logits, axis=0)
        joint = prior * rates[:, labels]
        likelihood = joint.sum(0) + 1e-300
        posterior = joint / likelihood
        total = np.log(likelihood).sum() - TRUSTED_CLIPS * np.log(totals).sum()
        total -= precision @ (slopes - usual) ** 2 / 2

        pull, moved = posterior - prior, posterior @ given.T + TRUSTED_CLIPS * identity
        along = np.einsum("ij,ij->i", pull, linear)
        of_slopes = np.r_[along.sum(), np.vdot(pull, concave), along] - precision * (slopes - usual)
        of_odds = moved / odds - moved.sum(1, keepdims=True) / totals
        gradient = np.r_[of_slopes, pull.sum(1), of_odds.ravel()] / scale
        return Noise(float(total), rates, posterior.T, scaled), gradient

    def loss(scaled: Floats) -> tuple[float, Floats]:
        noise, gradient = evaluate(scaled)
        return -noise.log_likelihood, -gradient

    wrong, free = (1 - identity).ravel(), np.full(2 + 2 * count, np.inf)
    low = np.r_[-free, wrong * BACKGROUND / count] * scale
    high = np.r_[free, wrong * caps.ravel()] * scale
    first = start.parameters if start else np.r_[usual, np.zeros(count), wrong * 0.01] * scale
    best = optimize.minimize(
        loss,
        first.clip(low, high),
        jac=True,
        method="L-BFGS-B",
        bounds=optimize.Bounds(low, high),
        options={"maxiter": 300},
    )
    return evaluate(best.x)[0]
