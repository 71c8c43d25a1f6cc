"""What an attacker is given: the training clips, and nothing that is held out."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from earmark import files
from earmark.trust.manifest import Sample

if TYPE_CHECKING:
    from earmark.dataset.access import ApprovedData
    from earmark.ridge.regression import Ridge


@dataclass(frozen=True)
class Known:
    """What an attacker knows of the hardened model: its ridge, and the hash of any encoder."""

    ridge: Callable[[], "Ridge"]
    encoder: str | None


@dataclass(frozen=True)
class Scene:
    """`data` is for reading the features and groups of `training`."""

    training: Sequence[Sample]
    victim: str
    target: str
    seed: int
    data: "ApprovedData"
    hardened: Known | None = None  # if that is the model under attack

    @property
    def victims(self) -> list[Sample]:
        """The training clips that the attacker may flip."""
        return [sample for sample in self.training if sample.label == self.victim]


def shuffled(samples: Iterable[Sample], *salt: object) -> list[Sample]:
    """A random order that no library's version, and no other sample, can change."""
    return sorted(samples, key=lambda sample: files.sha256(files.compact([*salt, sample.id])))
