"""Changes to a list of samples: poisoning it, thinning it and mending it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from earmark.attacks.catalog import Attack
from earmark.attacks.scene import Scene, shuffled
from earmark.features.shards import feature_hash
from earmark.trust.manifest import Sample, in_split


@dataclass(frozen=True)
class Derived:
    """What one training is given, in place of the approved samples."""

    samples: list[Sample]
    victims: int  # the victim class's training clips, before any is flipped
    requested: int = 0
    flipped: list[str] = field(default_factory=list)
    stamped: dict[str, NDArray[Any]] = field(default_factory=dict)  # by feature hash

    @property
    def training(self) -> list[Sample]:
        return in_split(self.samples, "train")


def poisoned(samples: Sequence[Sample], attack: Attack, scene: Scene, requested: int) -> Derived:
    """The samples once the attack has made up to `requested` flips."""
    changed, stamped = {}, {}
    for sample in attack.choose(scene)[:requested]:
        if attack.trigger:
            features = attack.trigger.stamp(scene.data, sample)
            sample = sample._replace(feature_sha256=feature_hash(features))
            stamped[sample.feature_sha256] = features
        changed[sample.id] = sample._replace(label=scene.target)
    after = [changed.get(sample.id, sample) for sample in samples]
    return Derived(after, len(scene.victims), requested, sorted(changed), stamped)


def relabelled(samples: Sequence[Sample], labels: Mapping[str, str]) -> list[Sample]:
    """The samples, with the labels that `labels` gives by id."""
    return [sample._replace(label=labels.get(sample.id, sample.label)) for sample in samples]


def thinned(samples: Sequence[Sample], victim: str, share: float, seed: int) -> list[Sample]:
    """The samples less some of the victim, or of all other classes alike, to give it `share`."""
    training, by_class = in_split(samples, "train"), defaultdict(list)
    for sample in shuffled(training, "thin", seed):
        by_class[sample.label].append(sample)
    victims = by_class.pop(victim)
    odds = share / (1 - share) * (len(training) - len(victims)) / len(victims)
    classes, keep = ([victims], odds) if odds < 1 else (list(by_class.values()), 1 / odds)
    surplus = {s.id for members in classes for s in members[max(1, round(keep * len(members))) :]}
    return [sample for sample in samples if sample.id not in surplus]
