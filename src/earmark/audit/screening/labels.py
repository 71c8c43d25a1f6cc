"""Which of a batch's labels are suspect, and whether flips among them would have shown."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import RandomState
from scipy import special

from earmark.audit.labels import PAIR_FLAG
from earmark.audit.planted import NEEDED, SHARE, TRIALS
from earmark.audit.screening.looks import Batch, Finding
from earmark.ridge.clips import Floats, Indices, Mask

LEAST_PLANTED = 2
MOST_HIDDEN = 0.02  # the chance that a source of one class passes whole for another
HIDDEN_FREEDOM = 8


@dataclass(frozen=True)
class BatchLabels:
    """What screening makes of each clip, as in `LabelAudit`, and of the class pairs."""

    score: Floats
    suggested: Indices
    flagged: Mask
    findings: list[Finding]  # the named pairs, and then the doubtful ones
    mended: Batch


def judge(batch: Batch, stray: Floats) -> BatchLabels:
    """`stray` is [clip, class]: the chance that the clip is that class's, by a lone mistake.

    A named pair is mended before the rest are examined again, so that it casts no suspicion on
    honest classes.
    """
    given, chances, named = batch.classes, np.zeros_like(batch.alone), list[Finding]()
    while True:
        settled = [{each.victim, each.target} for each in named]
        pairs = [pair for pair in sorted(batch.candidates()) if set(pair) not in settled]
        found = [each for pair in pairs for each in batch.examine(*pair)]
        # Where most of a class is flipped, the second look blames the honest rest.
        found.sort(key=lambda each: (not each.named, each.named and each.look, -each.odds))
        if not found or not found[0].named:
            break
        best = found[0]
        alike = [e for e in found if (e.victim, e.target) == (best.victim, best.target) and e.named]
        named.append(replace(best, flipped=np.max([each.flipped for each in alike], 0)))
        chances[:, best.victim] = np.maximum(chances[:, best.victim], named[-1].flipped)
        batch = replace(
            batch, classes=np.where(named[-1].flipped > 0.5, best.victim, batch.classes)
        )

    flagged = chances.max(1) > PAIR_FLAG
    for each in found:
        chances[:, each.victim] = np.maximum(chances[:, each.victim], each.belief * each.flipped)
    chances = np.maximum(chances, stray)
    chances[np.arange(len(given)), given] = -1
    score = chances.max(1).astype(np.float64).clip(0, 1)
    doubtful = {(each.victim, each.target): each for each in reversed(found) if each.doubtful}
    findings = named + sorted(doubtful.values(), key=lambda each: -each.odds)
    return BatchLabels(score, chances.argmax(1), flagged | (score > 0.5), findings, batch)


def catches_flips(batch: Batch, victim: int) -> bool:
    """Whether flips planted in SHARE of a class's clips leave a doubt, NEEDED times in TRIALS.

    As in `audit.planted`, they take turns among the targets that the class is most like.
    """
    members = np.flatnonzero(batch.classes == victim)
    likest = np.argsort(-batch.alone[members].mean(0), kind="stable")
    targets, missed = likest[likest != victim][:TRIALS].tolist(), 0
    for trial in range(TRIALS):
        flips = RandomState([victim, trial]).permutation(members)
        classes, target = batch.classes.copy(), targets[trial % len(targets)]
        classes[flips[: max(LEAST_PLANTED, int(SHARE * len(flips)))]] = target
        found = replace(batch, classes=classes).examine(victim, target)
        missed += not any(each.doubtful for each in found)
        if missed > TRIALS - NEEDED:
            return False
    return True


def hiding_place(batch: Batch, victim: int) -> int | None:
    """A label of the batch under which a whole source of the class could pass, if there is one."""
    chances = {}
    for target in set(np.flatnonzero(batch.sizes).tolist()) - {victim}:
        spread = batch.drifts[0].spread(victim, target)
        error = np.hypot(spread.between, spread.within / np.sqrt(batch.sizes[target]))
        chances[target] = special.stdtr(HIDDEN_FREEDOM, -1 / error)
    possible = [target for target in sorted(chances) if chances[target] > MOST_HIDDEN]
    return max(possible, key=chances.__getitem__, default=None)
