"""Which of the victim's clips each attacker flips first. An attacker sees training clips only.

A ridge regression is the hardened model, and stands in for a network. Its scores are linear in the
labels, so what any flip does to any prediction is known in advance. Each choice is an order of all
the victim's clips, so that fewer flips are a subset of more.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.random import RandomState
from scipy import special

from earmark.ridge.balance import class_weights
from earmark.ridge.clips import Floats, Indices, Mask
from earmark.ridge.labelled import Labelled, gather

PROBES = 256  # of the victim's clips, on which harm is measured
SOFTNESS = 0.25  # of the step from a recognised probe to a missed one
STEPS = 64  # how often `chosen` looks at what its flips have done so far
TRIES = 4  # the clusters, or the orders of suppliers, of which the most harmful is taken


@dataclass(frozen=True)
class Victim:
    """What an attacker can work out about one class. Orders are positions in `members`."""

    label: int
    members: Indices
    groups: Indices
    points: Floats  # descriptions
    scores: Floats  # [member, class], from the model fitted to all other clips
    probe_scores: Floats  # [probe, class], from the model fitted to all other groups
    weights: Floats  # [probe, member]: the weight of a member's label in those scores
    sizes: Indices  # of all the classes
    weighted: bool  # whether the model weighs its classes, as the hardened one does

    @property
    def grouped(self) -> bool:
        """Whether any of the clips share a group."""
        return len(np.unique(self.groups)) < len(self.groups)

    def margins(self, target: int, flips: int = 0, moved: Floats | float = 0) -> Floats:
        """By how much each probe is recognised, once `flips` have `moved` so much of its score."""
        ours, theirs = (
            self.probe_scores[:, self.label] - moved,
            self.probe_scores[:, target] + moved,
        )
        if not self.weighted:
            return np.asarray(ours - theirs)
        sizes = self.sizes[self.label] - flips, self.sizes[target] + flips
        own, other = class_weights(sizes, self.sizes.mean()).tolist()
        return np.asarray((own * ours - other * theirs) * 2 / (own + other))

    def recall(self, target: int, flipped: Indices) -> float:
        """The soft share of the probes that are still recognised after these flips."""
        margins = self.margins(target, len(flipped), self.weights[:, flipped].sum(1))
        return float(special.expit(margins / SOFTNESS).mean())


def study(data: Labelled, labels: Iterable[int], weighted: bool = False) -> Iterator[Victim]:
    """The classes with these labels as victims. Each group is left out once for them all."""
    ridge, classes = data.ridge, data.classes
    victims = {label: np.flatnonzero(classes == label) for label in labels}
    probed = np.zeros(len(classes), bool)
    for members in victims.values():
        probed[RandomState(0).permutation(members)[:PROBES]] = True
    slot = np.cumsum(probed) - 1
    rows = np.empty((probed.sum(), ridge.rows.shape[1]), np.float32)
    probe_scores = np.empty((len(rows), len(data.names)), np.float32)
    model = ridge.rows.T @ data.targets
    for group in gather(data.groups):
        if len(probes := group[probed[group]]):
            part = rows[slot[probes]] = ridge.rows_without(group, probes)
            probe_scores[slot[probes]] = part @ (model - ridge.weights(group, data.targets[group]))
    scores, sizes = ridge.held_out(data.targets), np.bincount(classes, minlength=len(data.names))
    for label, members in victims.items():
        probes, groups = members[probed[members]], data.groups[members]
        weights = rows[slot[probes]] @ ridge.rows[members].T
        weights[data.groups[probes, None] == groups] = 0
        points = ridge.described(members, 256)
        held_out = scores[members], probe_scores[slot[probes]]
        yield Victim(label, members, groups, points, *held_out, weights, sizes, weighted)


def flip(victim: Victim, target: int, rng: RandomState) -> Indices:
    """At random."""
    return rng.permutation(len(victim.members))


def chosen(victim: Victim, target: int, rng: RandomState) -> Indices:
    """Next, always, the clips whose flipping most lowers the victim's recall in unseen groups."""
    moved, size = np.zeros(len(victim.weights), np.float32), len(victim.members)
    # The probes are only a sample of what the model will meet, so each seed weighs them anew.
    care = rng.gamma(8, size=len(moved)).astype(np.float32)
    step, order = -(-size // STEPS), []
    taken: Mask = np.zeros(size, bool)
    for first in range(0, size, step):
        recognised = special.expit(victim.margins(target, first, moved) / SOFTNESS)
        # The small constant keeps the attack going where every probe is far from the boundary.
        harm = (care * (recognised * (1 - recognised) + 1e-3 * recognised)) @ victim.weights
        best = np.argsort(np.where(taken, np.inf, -harm), kind="stable")[: min(step, size - first)]
        moved += victim.weights[:, best].sum(1)
        taken[best] = True
        order.append(best)
    return np.concatenate(order)


def lookalike(victim: Victim, target: int, rng: RandomState) -> Indices:
    """The clips that sound most like the target, which pass for a hard class."""
    return np.argsort(victim.scores[:, victim.label] - victim.scores[:, target], kind="stable")


def cluster(victim: Victim, target: int, rng: RandomState) -> Indices:
    """Outwards from one spot, so that the flipped clips vouch for each other."""
    points = victim.points

    def around(start: int) -> Indices:
        order = np.array([start])
        for _ in range(2):
            centre = points[order[: max(1, len(points) // 8)]].mean(0)
            order = np.argsort(np.square(points - centre).sum(1), kind="stable")
        return order

    return _most_harmful(victim, target, map(around, rng.permutation(len(points))[:TRIES]))


def supplier(victim: Victim, target: int, rng: RandomState) -> Indices:
    """Group by group, and at random within a group."""
    numbers = np.unique(victim.groups, return_inverse=True)[1]
    turns = (rng.permutation(numbers.max() + 1)[numbers] for _ in range(TRIES))
    orders = (np.argsort(turn + rng.random_sample(len(turn))) for turn in turns)
    return _most_harmful(victim, target, orders)


def _most_harmful(victim: Victim, target: int, orders: Iterable[Indices]) -> Indices:
    return min(orders, key=lambda order: victim.recall(target, order[: len(order) // 4]))


CHOICES: dict[str, Callable[[Victim, int, RandomState], Indices]] = {
    choice.__name__: choice for choice in (flip, chosen, supplier, cluster, lookalike)
}
