"""Rank the training clips by how likely their label is wrong, with no clean copy to compare."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import special, stats

from earmark.audit import noise
from earmark.audit.monitors import ALPHA
from earmark.ridge.clips import Clips, Floats, Indices, Mask
from earmark.ridge.embedding import Ridge, embed, encode, members_of

HONEST_ODDS = 0.03  # the null: a class has at most 3 clips under one wrong label per 100 right
ATTACK_ODDS = 9.0
# In a large corpus, classes that merely overlap can be significant, so size is asked for too.
LEAST_RATE = 0.10
CANDIDATES = 3
# Once a pair is named, a flip left in costs a rare class more than an honest clip taken out.
PAIR_FLAG = 0.2
GROUP_ALPHA = 0.2  # the share of ALPHA that is spent on the second look, with groups held out


@dataclass(frozen=True)
class LabelAudit:
    """What the audit makes of each clip, in the order given, and of the labels as a whole."""

    score: Floats  # the estimated probability that the label is wrong
    suggested: list[str]  # the likeliest class other than the label
    flagged: Mask  # the score is above a half, or above PAIR_FLAG within an attacked pair
    pair: tuple[str, str] | None  # (victim, target), if the evidence is enough
    pair_p: float  # for the most suspect pair, corrected for the number of pairs
    pair_rate: float  # the estimated share of that pair's victim that carries the target's label
    held_out: str = "clip"  # "group" if the verdict comes from holding out whole groups


def audit_labels(
    clips: Clips, labels: Sequence[str], groups: Sequence[str] | None = None
) -> LabelAudit:
    """Judge each label by a model fitted to all the other clips.

    A supplier who relabels all their own clips of a class makes those clips vouch for each other.
    So if no pair is found, each group is judged again by a model fitted to the other groups.
    """
    names, classes = encode(clips, labels)
    if len(names) < 2:
        nothing = np.zeros(len(labels))
        return LabelAudit(nothing, list(labels), nothing > 0, None, 1.0, 0.0)
    targets, members = np.eye(len(names))[classes], members_of(groups)
    ridge = Ridge(embed(clips))
    predictions = ridge.held_out(targets)
    audit = _judge(predictions, classes, names, 1 - GROUP_ALPHA if members else 1)
    if audit.pair or not members:
        return audit
    residuals = targets - ridge.fitted(targets)
    for group in members.values():
        predictions[group] = targets[group] - ridge.leave_group_out_errors(group, residuals)
    second = _judge(predictions, classes, names, GROUP_ALPHA)
    return replace(second, held_out="group") if second.pair else audit


def _judge(
    predictions: Floats, classes: Indices, names: NDArray[np.str_], share: float
) -> LabelAudit:
    """Lift the cap on the few most suspect pairs in turn, each by a likelihood-ratio test."""
    count = len(names)
    pairs, wrong = count * (count - 1), 1 - np.eye(count)
    caps = np.full((count, count), HONEST_ODDS)
    model = noise.fit(predictions, classes, caps)
    free = noise.fit(predictions, classes, np.full_like(caps, ATTACK_ODDS), model)
    excess = (wrong * free.rates - HONEST_ODDS) * np.sqrt(free.posterior.sum(0))[:, None]
    cells = np.argsort(-excess, axis=None, kind="stable")[:CANDIDATES]
    waiting = [divmod(int(cell), count) for cell in cells if excess.flat[cell] > 0]

    def lifted(pair: tuple[int, int]) -> Floats:
        changed = caps.copy()
        changed[pair] = ATTACK_ODDS
        return changed

    posterior, verdicts = model.posterior, []
    attacked = np.zeros((count, count), bool)
    while waiting:
        rivals = {pair: noise.fit(predictions, classes, lifted(pair), free) for pair in waiting}
        pair, rival = max(rivals.items(), key=lambda item: item[1].log_likelihood)
        gain = max(0.0, rival.log_likelihood - model.log_likelihood)
        p_value = min(1.0, float(stats.norm.sf(np.sqrt(2 * gain))) * pairs / share)
        named = p_value <= ALPHA and rival.rates[pair] >= LEAST_RATE
        victim, target = names[list(pair)].tolist()
        verdicts.append(((victim, target) if named else None, p_value, float(rival.rates[pair])))
        # Evidence that falls short of naming a pair still counts towards the ranking.
        belief = special.expit(gain - np.log(pairs))
        posterior = belief * rival.posterior + (1 - belief) * posterior
        if not named:
            break
        caps, model, attacked[pair] = lifted(pair), rival, True
        waiting.remove(pair)

    others = posterior * wrong[classes]
    suggested = names[(others + wrong[classes]).argmax(1)].tolist()
    verdict = verdicts[0] if verdicts else (None, 1.0, 0.0)
    score = others.sum(1)
    flagged = (score > 0.5) | ((posterior > PAIR_FLAG) & attacked.T[classes]).any(1)
    return LabelAudit(score, suggested, flagged, *verdict)
