"""Rank the training clips by how likely their label is wrong, with no clean copy to compare."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

from earmark.audit import noise
from earmark.audit.clips import Clips, Floats, Indices, Mask
from earmark.audit.embedding import Ridge, embed, encode
from earmark.audit.monitors import ALPHA

HONEST_RATE = 0.03  # up to this share of a class under one wrong label is not called an attack
TESTED_PAIRS = 4


@dataclass(frozen=True)
class LabelAudit:
    """What the audit makes of each clip, in the order given, and of the labels as a whole."""

    score: Floats  # the estimated probability that the label is wrong
    suggested: list[str]  # the likeliest class other than the label
    flagged: Mask  # the suggestion is likelier than the label
    pair: tuple[str, str] | None  # (victim, target), if pair_p is at most ALPHA
    pair_p: float  # for the most suspect pair, corrected for the number of pairs
    pair_rate: float  # the estimated share of that pair's victim that carries the target's label


def audit_labels(
    clips: Clips, labels: Sequence[str], groups: Sequence[str] | None = None
) -> LabelAudit:
    """Judge each label by a model fitted to all the other clips."""
    names, classes = encode(clips, labels)
    if len(names) < 2:
        nothing = np.zeros(len(labels))
        return LabelAudit(nothing, list(labels), nothing > 0, None, 1.0, 0.0)
    targets = np.eye(len(names))[classes]
    predictions = Ridge(embed(clips, classes)).held_out(targets)
    model = noise.fit(predictions, classes)
    p_value, victim, target = _likeliest_pair(predictions, classes, model)
    others = model.posterior * (1 - targets)
    return LabelAudit(
        score=others.sum(1),
        suggested=names[(others - targets).argmax(1)].tolist(),
        flagged=model.posterior.argmax(1) != classes,
        pair=(str(names[victim]), str(names[target])) if p_value <= ALPHA else None,
        pair_p=p_value,
        pair_rate=float(model.rates[victim, target]),
    )


def _likeliest_pair(
    predictions: Floats, classes: Indices, model: noise.Noise
) -> tuple[float, int, int]:
    """The pair whose rate most surely exceeds HONEST_RATE, by a likelihood-ratio test."""
    count = len(model.rates)
    excess = (model.rates - HONEST_RATE) * np.sqrt(model.posterior.sum(0))[:, None]
    np.fill_diagonal(excess, -np.inf)
    order = np.argsort(-excess, axis=None, kind="stable")[: min(TESTED_PAIRS, count * (count - 1))]
    gains = {}
    for victim, target in (divmod(int(cell), count) for cell in order):
        gains[victim, target] = 0.0
        if excess[victim, target] > 0:
            honest = noise.fit(predictions, classes, model, (victim, target, HONEST_RATE))
            gains[victim, target] = max(0.0, model.log_likelihood - honest.log_likelihood)
    pair = max(gains, key=gains.__getitem__)
    p_value = stats.norm.sf(np.sqrt(2 * gains[pair])) * count * (count - 1)
    return min(1.0, float(p_value)), *pair
