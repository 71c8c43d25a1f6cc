"""What the audit would have caught: flips planted in a copy of the user's own labels."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
from numpy.random import RandomState

from earmark.attacks import choices
from earmark.audit.labels import PAIR_FLAG, Scope, Survey
from earmark.audit.pairs import Looks
from earmark.ridge.clips import Indices
from earmark.ridge.labelled import gather

SHARE, SMALLER_SHARE = 0.26, 0.15
TRIALS, NEEDED = 5, 4
MOST_VICTIMS = 512  # a larger class is tried in a thinned copy of the data, which only hinders
# A real attack also lifts what other pairs reach, about this far. A planted one allows for it.
SPILL = Looks(0.0, 0.3)


@dataclass(frozen=True)
class Planted:
    """How one attacker fared against the audit, on SHARE of one class."""

    named: int
    trials: int  # they stop once NEEDED of TRIALS is reached or out of reach
    flagged: float  # the mean share of the flips that a named pair flagged
    least_share: float | None  # the smallest share tried that was named NEEDED times

    @property
    def caught(self) -> bool:
        """Whether the pair was named at least NEEDED times in TRIALS."""
        return self.named >= NEEDED


def plant_attacks(survey: Survey) -> dict[str, dict[str, Planted]]:
    """By class and attacker. `survey` judges all its clips, as it does the training clips."""
    data, found = survey.data, {}
    sizes = np.bincount(data.classes, minlength=len(data.names))
    halvings = np.ceil(np.log2(np.maximum(sizes / MOST_VICTIMS, 1))).astype(np.intp)
    for labels in gather(halvings):
        thinned = _thinned(survey, 2 ** halvings[labels[0]])
        for victim in choices.study(thinned.data, labels[sizes[labels] > 0].tolist()):
            trials = _Trials(thinned, victim.label)
            found[data.names[victim.label]] = {
                name: trials.run(partial(choice, victim))
                for name, choice in choices.CHOICES.items()
                if victim.grouped or choice is not choices.supplier
            }
    return found


def plant_flips(survey: Survey) -> dict[str, Planted]:
    """By class, for random flips among the judged clips alone, such as the test clips."""
    labels, sizes = np.unique(survey.data.classes[survey.judged], return_counts=True)
    return {
        survey.data.names[label]: _Trials(survey, label).run(partial(_at_random, size))
        for label, size in zip(labels.tolist(), sizes.tolist(), strict=True)
    }


def _at_random(size: int, target: int, rng: RandomState) -> Indices:
    return rng.permutation(size)


def _thinned(survey: Survey, factor: int) -> Survey:
    if factor == 1:
        return survey
    order = RandomState(0).permutation(len(survey.judged))
    kept = np.concatenate([order[part[::factor]] for part in gather(survey.data.classes[order])])
    data = survey.data.only(np.sort(kept))
    return Survey(data, Scope.whole(data, survey.alpha))


class _Trials:
    """Attacks on one victim. They take turns among the targets that it is most like."""

    def __init__(self, survey: Survey, victim: int) -> None:
        self.survey, self.victim = survey, victim
        likeness = survey.predictions[survey.data.classes == victim].mean(0)
        possible = np.isfinite(survey.reach[0, victim])
        self.targets = [int(each) for each in np.argsort(-likeness) if possible[each]][:TRIALS]
        self.pair = cache(lambda target: survey.pair(victim, target))

    def run(self, choose: Callable[[int, RandomState], Indices]) -> Planted:
        """`choose` orders the victim's judged clips for a target."""
        order = cache(lambda target, trial: choose(target, RandomState([self.victim, trial])))
        flagged = list(self._flagged(order, SHARE))
        named, least = int(np.count_nonzero(flagged)), None
        if named >= NEEDED:
            smaller = np.count_nonzero(list(self._flagged(order, SMALLER_SHARE)))
            least = SMALLER_SHARE if smaller >= NEEDED else SHARE
        return Planted(named, len(flagged), sum(flagged) / max(1, len(flagged)), least)

    def _flagged(self, order: Callable[[int, int], Indices], share: float) -> Iterator[float]:
        """The share of the flips that is flagged in each trial, or 0 if the pair is not named."""
        enough, named = self.survey.enough(), 0
        for trial in range(TRIALS if self.targets else 0):
            target = self.targets[trial % len(self.targets)]
            flips = order(target, trial)
            flips = flips[: int(share * len(flips))]
            elsewhere = self.survey.elsewhere(self.victim, target)
            if len(self.survey.data.names) > 2:
                elsewhere = Looks(*np.maximum(elsewhere, SPILL))
            found = self.pair(target).flip(flips).examine(elsewhere, enough)
            caught = len(flips) > 0 and found.names_pair(enough)
            yield float((found.flipped[flips] > PAIR_FLAG).mean()) if caught else 0.0
            named += caught
            if named >= NEEDED or trial + 1 - named > TRIALS - NEEDED:
                return
