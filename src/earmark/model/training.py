"""The training loop."""

import math
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn
from torch.optim.adam import adam

from earmark.errors import InputError
from earmark.model import checkpoint
from earmark.model.device import Forward, choose, isolated, runner
from earmark.model.inputs import Indices, augmented, mean_and_std, normalised, reader
from earmark.model.network import build
from earmark.model.recipe import Clips, Recipe

SETTLING_BATCHES = 100


def train(
    clips: Clips,
    labels: NDArray[np.int64],
    classes: Sequence[str],
    recipe: Recipe,
    *,
    about: Mapping[str, str] | None = None,
    resume: bytes | None = None,
    on_epoch: Callable[[int, float, bytes], None] | None = None,
) -> bytes:
    """Train a network and return its checkpoint.

    `on_epoch` gets the number of epochs done, the last one's mean loss, and a state. Passing
    that state as `resume` gives the same checkpoint as a run that was never interrupted.
    """
    count, height, width = clips.shape
    _check(count, width, labels, recipe)
    device = choose(recipe.device)
    with isolated(device):
        shape = (height, recipe.band or width)
        torch.manual_seed(recipe.seed)
        network = build(recipe.channels, recipe.factory, len(classes), shape)
        forward = runner(network, recipe.factory, device)
        optimiser = Adam(network)
        mean, std = mean_and_std(clips)
        description = {
            "about": dict(about or {}),
            "channels": None if recipe.factory else list(recipe.channels),
            "classes": list(classes),
            "factory": recipe.factory,
            "mean": mean,
            "shape": list(shape),
            "std": std,
        }
        run = {**description, "labels": zlib.crc32(labels.tobytes()), "recipe": repr(recipe)}
        done = 0 if resume is None else _restore(resume, run, network, optimiser)
        read = reader(clips, device)
        targets = torch.tensor(labels, dtype=torch.int64, device=device)
        weights = _clip_weights(targets, recipe.balanced)

        def batches(epoch: int) -> Iterator[tuple[Indices, torch.Tensor]]:
            # Each epoch has its own seed, so a resumed run needs no saved generator.
            random = np.random.default_rng([recipe.seed, epoch])
            torch.manual_seed(int(random.integers(2**32)))
            for indices in np.array_split(random.permutation(count), steps):
                yield indices, augmented(normalised(read(indices), mean, std), recipe)

        # Batches are equal to within one clip, and BatchNorm needs two in each.
        steps = min(math.ceil(count / recipe.batch_size), count // 2)
        for epoch in range(done, recipe.epochs):
            total = torch.zeros((), device=device)
            for step, (indices, batch) in enumerate(batches(epoch), epoch * steps):
                losses = nn.functional.cross_entropy(
                    forward(batch), targets[indices], reduction="none"
                )
                loss = (losses * weights[indices]).mean()
                decay = (1 + math.cos(math.pi * step / (recipe.epochs * steps))) / 2
                optimiser.step(loss, recipe.learning_rate * decay)
                total += loss.detach() * len(indices)
            if not all(tensor.isfinite().all() for tensor in (total, *network.parameters())):
                raise InputError(
                    f"Training diverged in epoch {epoch + 1}: the loss or a weight is not finite. "
                    f"Lower train.learning_rate from {recipe.learning_rate:g}."
                )
            if on_epoch:
                state = {**network.state_dict(prefix="network."), **optimiser.state}
                saved = checkpoint.pack(state, {**run, "epoch": epoch + 1})
                on_epoch(epoch + 1, float(total) / count, saved)
        _settle(network, forward, (batch for _, batch in batches(recipe.epochs)))
        return checkpoint.pack(network.state_dict(), description)


class Adam:
    """PyTorch's Adam without torch.optim.Optimizer, whose first use imports the compiler."""

    def __init__(self, network: nn.Module) -> None:
        self.weights = {name: w for name, w in network.named_parameters() if w.requires_grad}
        self.state: dict[str, torch.Tensor] = {}
        for name, weight in self.weights.items():
            self.state[f"mean.{name}"] = torch.zeros_like(weight)
            self.state[f"square.{name}"] = torch.zeros_like(weight)
            self.state[f"steps.{name}"] = torch.zeros((), device=weight.device)

    def step(self, loss: torch.Tensor, rate: float) -> None:
        found = torch.autograd.grad(loss, list(self.weights.values()), allow_unused=True)
        used = {name: g for name, g in zip(self.weights, found, strict=True) if g is not None}
        means, squares, steps = (
            [self.state[f"{part}.{name}"] for name in used] for part in ("mean", "square", "steps")
        )
        weights = [self.weights[name].detach() for name in used]
        # The fused kernel walks memory in order, so a gradient must be laid out as its weight is.
        slopes = [torch.empty_like(w).copy_(g) for w, g in zip(weights, used.values(), strict=True)]
        adam(
            weights, slopes, means, squares, [], steps, fused=True, lr=rate,
            beta1=0.9, beta2=0.999, eps=1e-8, weight_decay=0, amsgrad=False, maximize=False,
        )  # fmt: skip


def _check(count: int, width: int, labels: NDArray[np.int64], recipe: Recipe) -> None:
    if len(labels) != count:
        raise ValueError(f"{len(labels)} labels for {count} clips")
    if count < 2:
        raise InputError(f"Training needs at least 2 clips, and has {count}. Add more clips.")
    if recipe.band > width:
        raise InputError(
            f"A band of {recipe.band} frames is wider than the clips' {width}. Lower certify.band."
        )


def _clip_weights(targets: torch.Tensor, balanced: bool) -> torch.Tensor:
    """Each clip's weight in the loss. They average 1."""
    weights = 1 / targets.bincount()[targets] if balanced else torch.ones_like(targets).float()
    return weights / weights.mean()


def _restore(state: bytes, run: Mapping[str, object], network: nn.Module, optimiser: Adam) -> int:
    tensors, saved = checkpoint.unpack(state)
    if differing := [key for key in run if saved.get(key) != run[key]]:
        raise InputError(
            f"The saved state is from another training (it differs in {', '.join(differing)}). "
            "Delete it to start again."
        )
    network.load_state_dict({name: tensors[f"network.{name}"] for name in network.state_dict()})
    for name, tensor in optimiser.state.items():
        tensor.copy_(tensors[name])
    return int(saved["epoch"])


@torch.no_grad()
def _settle(network: nn.Module, forward: Forward, batches: Iterable[torch.Tensor]) -> None:
    """Replace BatchNorm's moving averages by plain averages under the final weights."""
    norms = [
        part for part in network.modules() if isinstance(part, nn.modules.batchnorm._BatchNorm)
    ]
    if not norms:
        return
    network.eval()
    for norm in norms:
        norm.train().reset_running_stats()
    for seen, batch in zip(range(1, SETTLING_BATCHES + 1), batches, strict=False):
        for norm in norms:
            norm.momentum = 1 / seen
        forward(batch)
