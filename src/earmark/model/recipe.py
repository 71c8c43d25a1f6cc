"""What a training needs to be told. Importing this module does not import torch."""

from dataclasses import dataclass
from typing import Any, Protocol

from numpy.typing import NDArray


class Clips(Protocol):
    """Features of shape [clips, height, width], read a few clips at a time. An array will do."""

    def __len__(self) -> int: ...

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, indices: NDArray[Any], /) -> NDArray[Any]: ...


@dataclass(frozen=True)
class Recipe:
    channels: tuple[int, ...]
    factory: str | None
    epochs: int
    batch_size: int
    learning_rate: float
    device: str
    seed: int
    balanced: bool = False
    """Weigh the loss so that every class counts the same."""
    noise: float = 0.0
    """The sigma of Gaussian noise added to the normalised input."""
    band: int = 0
    """If positive, train on a random crop of this many consecutive frames of each clip."""
