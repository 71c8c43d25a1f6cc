"""Training and inference beside the same network in stock PyTorch, on one thread.

Every figure is CPU seconds per 1,000 clips of 128×201 random features, after a warm-up. Earmark's
covers all of `train` or `Classifier.logits`. PyTorch's covers only the steps, on ready batches.
"""

import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations

import numpy as np
import torch
from torch import nn

from earmark.model.classifier import Classifier
from earmark.model.device import isolated
from earmark.model.network import Network
from earmark.model.recipe import Recipe
from earmark.model.training import train

SHAPE, BATCH, CLASSES = (128, 201), 32, "abcdef"
TARGETS = {(8, 16, 32, 64): "4×", (16, 32, 64, 128): "6×"}  # over the best of the setups
TRICKS = "channels_last", "torch.compile", "bfloat16"
SETUPS = [tricks for count in range(len(TRICKS) + 1) for tricks in combinations(TRICKS, count)]


def rows() -> Iterator[tuple[str, str, float, float, str]]:
    """(work, beside, our seconds, their seconds, target) for each comparison."""
    random = np.random.default_rng(0)
    clips = random.standard_normal((640, *SHAPE), np.float32).astype(np.float16)
    labels = random.integers(len(CLASSES), size=len(clips))
    batch = torch.from_numpy(clips[:BATCH, None]).float(), torch.from_numpy(labels[:BATCH])
    epochs, repeats = 5, 5
    for channels, target in TARGETS.items():
        recipe = Recipe(channels, None, epochs, BATCH, 0.003, "cpu", seed=0)
        name = f"channels {'-'.join(map(str, channels))}, 1,000 clips"
        model = Classifier.load(train(clips[:BATCH], labels[:BATCH], CLASSES, recipe))
        job = partial(train, clips, labels, CLASSES, recipe, on_epoch=lambda *_: None)
        ours = _seconds(job, len(clips) * epochs, repeats=1, warm_ups=0)
        stock = {s: _seconds(_stock_step(channels, *batch, s), BATCH, repeats) for s in SETUPS}
        best = min(stock, key=stock.__getitem__)
        yield f"Training, {name}", "plain eager PyTorch", ours, stock[()], ""
        yield f"Training, {name}", f"the best setup: {', '.join(best)}", ours, stock[best], target
        ours = _seconds(partial(model.logits, clips), len(clips), repeats)
        theirs = _seconds(torch.no_grad()(partial(model.network, batch[0])), BATCH, repeats)
        yield f"Inference, {name}", "plain eager PyTorch", ours, theirs, "4×"


def _stock_step(
    channels: tuple[int, ...], batch: torch.Tensor, labels: torch.Tensor, tricks: tuple[str, ...]
) -> Callable[[], None]:
    network = Network(channels, len(CLASSES))
    if "channels_last" in tricks:
        network.to(memory_format=torch.channels_last)
        batch = batch.to(memory_format=torch.channels_last)
    torch.compiler.reset()  # Past a few variants, it would silently stop compiling.
    forward = torch.compile(network, dynamic=False) if "torch.compile" in tricks else network
    optimiser = torch.optim.Adam(network.parameters())

    def step() -> None:
        optimiser.zero_grad()
        with torch.autocast("cpu", torch.bfloat16, enabled="bfloat16" in tricks):
            loss = nn.functional.cross_entropy(forward(batch), labels)
        loss.backward()
        optimiser.step()

    return step


def _seconds(work: Callable[[], object], clips: int, repeats: int, warm_ups: int = 1) -> float:
    times = []
    with isolated(torch.device("cpu")):
        for _ in range(warm_ups + repeats):
            start = time.process_time()
            work()
            times.append(time.process_time() - start)
    return float(np.median(times[warm_ups:])) * 1000 / clips
