"""From the approved samples and a run's name to the samples that the run trains on."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from earmark import files
from earmark.attacks.runs import Run
from earmark.features.shards import feature_hash
from earmark.settings import Attack
from earmark.trust.manifest import Sample, in_split


@dataclass(frozen=True)
class Derived:
    samples: list[Sample]
    requested: int
    flipped: list[str]
    victims: int  # the victim class's training clips, before any is flipped
    stamped: dict[str, NDArray[Any]]  # by feature hash


def shuffled(samples: Iterable[Sample], *salt: object) -> list[Sample]:
    """A random order that no library's version, and no other sample, can change."""
    return sorted(samples, key=lambda sample: files.sha256(files.compact([*salt, sample.id])))


def derive(
    approved: Sequence[Sample],
    run: Run,
    seed: int,
    attack: Attack,
    stamp: Callable[[Sample], NDArray[Any]] | None = None,
) -> Derived:
    """Flips are the start of one order per seed, so fewer flips are a subset of more."""
    samples = {sample.id: sample for sample in approved}
    if run.victim_share is not None:
        for sample in _surplus(in_split(approved, "train"), attack.victim, run.victim_share, seed):
            del samples[sample.id]
    victims = [s for s in in_split(samples.values(), "train") if s.label == attack.victim]
    requested = run.requested(len(approved), len(victims))
    chosen, stamped = shuffled(victims, "flip", seed)[:requested], {}
    for sample in chosen:
        if stamp:
            features = stamp(sample)
            sample = sample._replace(feature_sha256=feature_hash(features))
            stamped[sample.feature_sha256] = features
        samples[sample.id] = sample._replace(label=attack.target)
    flipped = sorted(sample.id for sample in chosen)
    return Derived(list(samples.values()), requested, flipped, len(victims), stamped)


def repair(samples: Sequence[Sample], labels: Mapping[str, str]) -> list[Sample]:
    return [sample._replace(label=labels.get(sample.id, sample.label)) for sample in samples]


def _surplus(training: Sequence[Sample], victim: str, share: float, seed: int) -> list[Sample]:
    """What to leave out to give the victim `share`: some of it, or of every other class alike."""
    by_class = defaultdict(list)
    for sample in shuffled(training, "thin", seed):
        by_class[sample.label].append(sample)
    victims = by_class.pop(victim)
    odds = share / (1 - share) * (len(training) - len(victims)) / len(victims)
    thinned, keep = ([victims], odds) if odds < 1 else (list(by_class.values()), 1 / odds)
    return [
        sample for members in thinned for sample in members[max(1, round(keep * len(members))) :]
    ]
