"""A model of how labels go wrong, fitted to predictions that never saw the label they judge.

A clip's true class follows a softmax of its held-out predictions. Its label is then drawn from the
true class's row of a transition matrix. A hard class and a relabelled one leave different marks:
errors fade as the predictions grow surer, and flips do not.
"""

from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

from earmark.audit.clips import Floats, Indices

BACKGROUND = 0.002  # the least share of any class that is taken to be mislabelled
MOST_ODDS = 9.0  # at most nine clips go to one wrong class for each that keeps its label
TRUSTED_CLIPS = 2.0  # a prior: each class starts with this many clips known to be right
STEEPEST = 40.0


@dataclass(frozen=True)
class Noise:
    log_likelihood: float
    rates: Floats  # [true class, label]
    posterior: Floats  # [clip, true class]
    parameters: Floats


def fit(
    predictions: Floats,
    labels: Indices,
    start: Noise | None = None,
    cap: tuple[int, int, float] | None = None,
) -> Noise:
    """The likeliest model, or with `cap` the likeliest whose (class, label) rate is so limited."""
    count = predictions.shape[1]
    identity = np.eye(count)
    evidence, given = np.ascontiguousarray(predictions.T), identity[:, labels]
    # Each parameter is scaled by roughly its standard error, which the optimiser needs.
    sizes = np.sqrt(given.sum(1) + 1)
    scale = np.r_[np.sqrt(len(labels)) / 20, sizes / 3, np.repeat(3 * sizes, count)]

    def evaluate(scaled: Floats) -> tuple[Noise, Floats]:
        slope, bias, odds = np.split(scaled / scale, [1, 1 + count])
        odds = identity + odds.reshape(count, count)
        totals = odds.sum(1, keepdims=True)
        rates = odds / totals
        prior = special.softmax(slope * evidence + bias[:, None], axis=0)
        joint = prior * rates[:, labels]
        likelihood = joint.sum(0)
        posterior = joint / likelihood
        pull, moved = posterior - prior, posterior @ given.T + TRUSTED_CLIPS * identity
        of_odds = moved / odds - moved.sum(1, keepdims=True) / totals
        gradient = np.r_[np.vdot(pull, evidence), pull.sum(1), of_odds.ravel()] / scale
        total = np.log(likelihood).sum() - TRUSTED_CLIPS * np.log(totals).sum()
        return Noise(float(total), rates, posterior.T, scaled), gradient

    def loss(scaled: Floats) -> tuple[float, Floats]:
        noise, gradient = evaluate(scaled)
        return -noise.log_likelihood, -gradient

    wrong = 1 - identity
    least, most = wrong * BACKGROUND / count, wrong * MOST_ODDS
    if cap:
        most[cap[:2]] = cap[2] / (1 - cap[2])
    free = np.full(count, np.inf)
    low, high = np.r_[0, -free, least.ravel()] * scale, np.r_[STEEPEST, free, most.ravel()] * scale
    first = start.parameters if start else np.r_[6, np.zeros(count), 20 * least.ravel()] * scale
    bounds = optimize.Bounds(low, high)
    best = optimize.minimize(
        loss, first.clip(low, high), jac=True, method="L-BFGS-B", bounds=bounds
    )
    return evaluate(best.x)[0]
