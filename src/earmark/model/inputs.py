"""From stored features to the batches that a network sees."""

import math
from collections.abc import Callable, Iterator

import numpy as np
import torch
from numpy.typing import NDArray

from earmark.errors import InputError
from earmark.model.recipe import Clips, Recipe

Indices = NDArray[np.int64]
CHUNK_VALUES = 2**20


def chunks(clips: Clips) -> Iterator[Indices]:
    """Every index in order, a few megabytes of clips at a time."""
    size = max(1, CHUNK_VALUES // math.prod(clips.shape[1:]))
    for start in range(0, len(clips), size):
        yield np.arange(start, min(start + size, len(clips)))


def read(clips: Clips, indices: Indices) -> torch.Tensor:
    """The chosen clips, as a tensor on the CPU."""
    return torch.from_numpy(np.require(clips[indices], requirements=["C", "W"]))


def reader(clips: Clips, device: torch.device) -> Callable[[Indices], torch.Tensor]:
    """Stream the clips, or hold them on a GPU if they take under half of its free memory."""
    if device.type == "cpu" or 4 * math.prod(clips.shape) > torch.cuda.mem_get_info()[0] / 2:
        return lambda indices: read(clips, indices).to(device)
    held = torch.empty(clips.shape, device=device)
    for indices in chunks(clips):
        held[indices] = read(clips, indices).to(held)
    return lambda indices: held[indices]


def mean_and_std(clips: Clips) -> tuple[float, float]:
    """The mean and the standard deviation of all the clips' values."""
    parts = []
    for indices in chunks(clips):
        values = read(clips, indices).float()
        mean = values.mean()
        parts.append((len(indices), float(mean), float((values - mean).square_().mean())))
    sizes, means, variances = np.array(parts).T
    if not np.isfinite(variances).all():
        raise InputError("The training features hold NaN, infinite or huge values. Remove them.")
    overall = float(np.average(means, weights=sizes))
    return overall, math.sqrt(np.average(variances + (means - overall) ** 2, weights=sizes)) or 1.0


def normalised(batch: torch.Tensor, mean: float, std: float) -> torch.Tensor:
    """A standardised float32 copy of the batch, with an axis of one channel."""
    return batch.to(torch.float32, copy=True).sub_(mean).mul_(1 / std).unsqueeze(1)


def augmented(batch: torch.Tensor, recipe: Recipe) -> torch.Tensor:
    """The batch with the crops and noise that the recipe asks for."""
    if recipe.band:
        starts = torch.randint(batch.shape[3] - recipe.band + 1, (len(batch),))
        batch = batch.unfold(3, recipe.band, 1)[torch.arange(len(batch)), :, :, starts]
    return batch.add_(torch.randn_like(batch), alpha=recipe.noise) if recipe.noise else batch
