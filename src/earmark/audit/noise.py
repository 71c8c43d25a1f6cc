"""The chance that a label is a stray mistake, from predictions that never saw the label.

A clip's true class follows a softmax of its held-out predictions. At a small rate, which is fitted
too, its label is then any of the other classes.
"""

import numpy as np
from scipy import optimize, special

from earmark.ridge.clips import Floats, Indices, blocks

LEAST_NOISE, MOST_NOISE = 0.002, 0.4  # the share of all labels that is taken to be wrong
MOST_NOISE_PER_CLASS = 0.03  # with few classes, more would explain a mere overlap away
SLOPE, SLOPE_SPREAD = 6.0, 10.0  # a weak prior on the softmax, so that tiny datasets stay finite
CLASS_SLOPE_SPREAD, BIAS_SPREAD = 3.0, 3.0
PLAIN_MARGIN, FEW = 0.6, 0.005
FITTED_CLIPS = 8192


def true_classes(predictions: Floats, labels: Indices) -> Floats:
    """[clip, class]: the chance that the clip belongs to the class, given its sound and label."""
    count = predictions.shape[1]
    # A few plain mistakes would bend the softmax towards themselves, and so excuse themselves.
    plain = predictions.max(1) - predictions[np.arange(len(labels)), labels] > PLAIN_MARGIN
    few = plain.sum() <= FEW * len(labels) + 2 < len(labels)
    fitted = np.flatnonzero(~plain if few else np.ones_like(plain))
    chosen = np.random.RandomState(0).permutation(fitted)[:FITTED_CLIPS]
    sample = _Model(predictions[chosen], labels[chosen])
    usual = np.r_[SLOPE, np.zeros(1 + 2 * count), 0.01]
    spreads = np.repeat(
        [SLOPE_SPREAD, CLASS_SLOPE_SPREAD, BIAS_SPREAD, np.inf], [2, count, count, 1]
    )
    # Each parameter is scaled by roughly its standard error, which the optimiser needs.
    sizes, whole = np.sqrt(np.bincount(labels[chosen], minlength=count) + 1), np.sqrt(len(chosen))
    scale = np.r_[whole / 30, whole / 30, sizes / 15, sizes / 3, 5 * whole]

    def loss(scaled: Floats) -> tuple[float, Floats]:
        distance = (scaled / scale - usual) / spreads
        likelihood, gradient = sample.likelihood(scaled / scale)
        return distance @ distance / 2 - likelihood, (distance / spreads - gradient) / scale

    noise = np.array([LEAST_NOISE, min(MOST_NOISE, MOST_NOISE_PER_CLASS * (count - 1))]) * scale[-1]
    best = optimize.minimize(
        loss,
        usual * scale,
        jac=True,
        method="L-BFGS-B",
        bounds=[*[(None, None)] * (len(usual) - 1), tuple(noise)],
        options={"maxiter": 60, "ftol": 1e-6},
    )
    parts = (_Model(predictions[block], labels[block]) for block in blocks(len(labels)))
    return np.vstack([part.chances(best.x / scale)[1].T for part in parts], dtype=np.float32)


class _Model:
    """Its parameters are two slopes, a slope and then a bias for each class, and the noise."""

    def __init__(self, predictions: Floats, labels: Indices) -> None:
        self.linear = np.ascontiguousarray(predictions.T, np.float64)
        # Ridge outputs are nearer to probabilities than to logits. Without a concave term and a
        # slope for each class, the model would explain its own bad fit as mislabelling.
        self.concave = 0.3 * np.arcsinh(self.linear / 0.15)
        self.given = labels, np.arange(len(labels))

    def chances(self, parameters: Floats) -> tuple[Floats, Floats, Floats]:
        """[class, clip] before and after seeing the label, and the chance of each label."""
        (slope, bend), noise = parameters[:2], parameters[-1]
        slopes, bias = parameters[2:-1].reshape(2, -1, 1)
        prior = special.softmax((slope + slopes) * self.linear + bend * self.concave + bias, axis=0)
        joint = prior * (noise / (len(prior) - 1))
        joint[self.given] = prior[self.given] * (1 - noise)
        of_label = joint.sum(0)
        return prior, joint / of_label, of_label

    def likelihood(self, parameters: Floats) -> tuple[float, Floats]:
        """The log-likelihood of the labels, and its gradient."""
        prior, posterior, of_label = self.chances(parameters)
        pull, right, noise = posterior - prior, posterior[self.given].sum(), parameters[-1]
        along = np.einsum("ij,ij->i", pull, self.linear)
        of_noise = (len(of_label) - right) / noise - right / (1 - noise)
        gradient = np.r_[along.sum(), np.vdot(pull, self.concave), along, pull.sum(1), of_noise]
        return float(np.log(of_label).sum()), gradient
