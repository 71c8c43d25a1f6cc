"""Which clips, and which group, make a model confuse one class with another?

Shadow models are ridge regressions on the label audit's description. Confusion is always measured
on clips that the shadow did not see, and is soft: a clip on the boundary counts as half confused.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from earmark.ridge.clips import Floats, Indices, Rows
from earmark.ridge.labelled import members_of, number_classes
from earmark.ridge.regression import Ridge

SHADOWS = 5
DIMENSIONS = 768
PROBES = 128  # clips of each class on which a group's effect is measured
SOFTNESS = 0.2


@dataclass(frozen=True)
class GroupEffect:
    """The confusion that a group adds most to. `change` is with it minus without it."""

    group: str
    clips: int
    victim: str
    target: str
    confusion_with: float
    confusion_without: float
    change: float
    z: float  # standard deviations above random clips with the same labels; a guide, not a test


@dataclass(frozen=True)
class ClipEffect:
    """How much more of `victim` is called `target`, the clip's own label, for its being there."""

    index: int
    victim: str
    target: str
    influence: float


@dataclass(frozen=True)
class Differential:
    """Both lists start with the most suspect."""

    by_group: list[GroupEffect]
    by_clip: list[ClipEffect]


def differential(
    rows: Rows, labels: Sequence[str], groups: Sequence[str] | None = None
) -> Differential:
    """Rank the described clips, and their groups, by the confusion that they cause."""
    names, classes = number_classes(len(rows), labels)
    if len(names) < 2 or len(rows) < SHADOWS:
        return Differential([], [])
    rows = rows[:, :DIMENSIONS].copy()
    influence = _influence(rows, classes, len(names))
    victims = np.where(np.eye(len(names))[classes], -np.inf, influence).argmax(1)
    by_clip = [
        ClipEffect(index, names[victim], str(labels[index]), float(influence[index, victim]))
        for index, victim in enumerate(victims)
    ]
    members = members_of(groups)
    by_group = (
        _group_effects(Ridge.fit(rows), classes, names, members, influence) if members else []
    )
    return Differential(
        sorted(by_group, key=lambda effect: -effect.change),
        sorted(by_clip, key=lambda effect: -effect.influence),
    )


def _called(predictions: Floats) -> Floats:
    return np.asarray(special.softmax(predictions / SOFTNESS, axis=1))


def _influence(rows: Rows, classes: Indices, count: int) -> Floats:
    """[clip, victim]: the mean over shadows, each of which leaves a random part of the clips out.

    What one clip does to a shadow has a closed form, so a few shadows do the work of thousands.
    """
    targets, sizes = np.eye(count)[classes], np.bincount(classes)
    part = np.random.default_rng(0).permutation(len(rows)) % SHADOWS
    influence = np.zeros_like(targets)
    for left_out in range(SHADOWS):
        seen, unseen = np.flatnonzero(part != left_out), np.flatnonzero(part == left_out)
        shadow = Ridge.fit(rows[seen])
        errors = targets[seen] - shadow.held_out(targets[seen])
        probes = rows[unseen] @ shadow.whiten
        called = _called(probes @ (shadow.rows.T @ targets[seen]).astype(np.float32))
        # The softmax's slope as a target's lead over the probe's own class grows.
        own = (called * targets[unseen]).sum(1, keepdims=True)
        slopes = called * (1 - called + own) / (2 * SOFTNESS)
        for target in range(count):
            mine = classes[seen] == target
            gradient = probes.T @ (targets[unseen] / sizes * slopes[:, [target]]).astype(np.float32)
            push = errors[mine, target, None] - errors[mine]
            influence[seen[mine]] += (shadow.rows[mine] @ gradient) * push
    # A clip is never measured against its own part.
    return influence * SHADOWS / (SHADOWS - 1)


def _group_effects(
    ridge: Ridge,
    classes: Indices,
    names: list[str],
    members: dict[str, Indices],
    influence: Floats,
) -> list[GroupEffect]:
    """Refit without each group, and measure on the other groups' clips."""
    targets = np.eye(len(names))[classes]
    order = np.random.default_rng(0).permutation(len(classes))
    probes = np.concatenate([order[classes[order] == k][:PROBES] for k in range(len(names))])
    residuals, predictions = targets - ridge.fitted(targets), ridge.held_out(targets)[probes]
    # Dividing by 1 - leverage keeps each probe out of its own shadow, to first order.
    reach = ridge.rows[probes] / (1 - ridge.leverage[probes])
    before = _called(predictions)
    sums, squares, sizes = influence.T @ targets, np.square(influence).T @ targets, targets.sum(0)
    effects = []
    for group, inside in members.items():
        shift = ridge.weights(inside, ridge.leave_group_out_errors(inside, residuals)).astype(
            np.float32
        )
        after = _called(predictions - reach @ shift)
        outside = targets[probes] * ~np.isin(probes, inside)[:, None]
        share = (outside / np.maximum(outside.sum(0), 1)).T
        with_it, without = share @ before, share @ after
        held, theirs = targets[inside].sum(0), influence[inside].T
        # Chance is what as many of the other groups' clips, with the same labels, would do.
        others = np.maximum(sizes - held, 1)
        usual = (sums - theirs @ targets[inside]) / others
        variance = (squares - np.square(theirs) @ targets[inside]) / others - np.square(usual)
        excess = np.where(held > 0, with_it - without - usual * held, -np.inf)
        np.fill_diagonal(excess, -np.inf)
        pair = np.unravel_index(excess.argmax(), excess.shape)
        z = excess[pair] / np.sqrt(variance[pair] * held[pair[1]]) if variance[pair] > 1e-18 else 0
        figures = with_it[pair], without[pair], with_it[pair] - without[pair], z
        victim, target = (names[label] for label in pair)
        effects.append(GroupEffect(group, len(inside), victim, target, *map(float, figures)))
    return effects
