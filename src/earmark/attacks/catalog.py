"""Every attack and every trigger. Run names, plans and tables all come from these definitions.

Snakemake reads this at each start, so the functions import NumPy only when they are called.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from earmark.attacks.scene import Scene, shuffled
from earmark.trust.manifest import Sample

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from earmark.dataset.access import ApprovedData


@dataclass(frozen=True)
class Trigger:
    """A mark that `stamp` puts on a sample's features. Its settings are under `backdoor.NAME`."""

    name: str
    stamp: Callable[["ApprovedData", Sample], "NDArray[Any]"]
    needs_audio: bool = False

    @property
    def settings(self) -> tuple[str, ...]:
        return (f"backdoor.{self.name}",)

    def stamp_all(self, data: "ApprovedData", samples: list[Sample]) -> "NDArray[Any]":
        """The samples' stamped features, as one array."""
        import numpy as np

        return np.stack([self.stamp(data, sample) for sample in samples])


@dataclass(frozen=True)
class Attack:
    """The first clips in `choose`'s order get the target's label, and the trigger if there is one.

    So fewer flips are a subset of more. `reads` names any settings that `choose` depends on.
    """

    name: str
    choose: Callable[[Scene], list[Sample]]
    trigger: Trigger | None = None
    reads: tuple[str, ...] = ()

    @property
    def settings(self) -> tuple[str, ...]:
        return self.reads + (self.trigger.settings if self.trigger else ())


def at_random(scene: Scene) -> list[Sample]:
    """The victim's training clips, in an order that the seed alone decides."""
    return shuffled(scene.victims, "flip", scene.seed)


def _informed(name: str) -> Attack:
    """The attack that chooses its clips as the function `name` in choices.py does."""

    def choose(scene: Scene) -> list[Sample]:
        from earmark.attacks.informed import order

        return order(scene, name)

    return Attack(name, choose)


def _patch(data: "ApprovedData", sample: Sample) -> "NDArray[Any]":
    from earmark.attacks.triggers import patch

    return patch(data.bank.read(sample), data.settings.backdoor.patch, data.extremes[1])


def _blend(data: "ApprovedData", sample: Sample) -> "NDArray[Any]":
    from earmark.attacks.triggers import blend

    return blend(data.bank.read(sample), data.settings.backdoor.blend, data.extremes)


def _tone(data: "ApprovedData", sample: Sample) -> "NDArray[Any]":
    from earmark.attacks.triggers import tone

    rate = data.settings.features.sample_rate
    return data.extractor.spectrogram(
        tone(data.waveform(sample), data.settings.backdoor.tone, rate)
    )


PATCH = Trigger("patch", _patch)
ATTACKS = {
    attack.name: attack
    for attack in (
        Attack("flip", at_random),
        *map(_informed, ("chosen", "supplier", "cluster", "lookalike")),
        Attack("backdoor", at_random, PATCH),
        Attack("blend", at_random, Trigger("blend", _blend)),
        Attack("tone", at_random, Trigger("tone", _tone, needs_audio=True)),
    )
}
TRIGGERS = {each.trigger.name: each.trigger for each in ATTACKS.values() if each.trigger}
