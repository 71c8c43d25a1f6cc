"""The plain network, which defines the function that every faster path must compute."""

import importlib
import importlib.util
import sys
from collections.abc import Sequence
from types import ModuleType

import torch
from torch import nn

from earmark.errors import InputError


class Block(nn.Sequential):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)
        self.norm = nn.BatchNorm2d(outputs)
        self.relu = nn.ReLU()
        self.pool = nn.MaxPool2d(2)


class Network(nn.Module):
    """Conv-BN-ReLU-MaxPool blocks, global average pooling and a linear layer."""

    def __init__(self, channels: Sequence[int], classes: int) -> None:
        super().__init__()
        self.blocks = nn.Sequential(*map(Block, (1, *channels), channels))
        self.head = nn.Linear(channels[-1], classes)

    def forward(self, batch: torch.Tensor) -> torch.Tensor:
        logits: torch.Tensor = self.head(self.blocks(batch).mean((2, 3)))
        return logits


def check_size(channels: Sequence[int], shape: Sequence[int]) -> None:
    """Raise if inputs of this shape are too small for that many blocks."""
    if min(shape) < (least := 2 ** len(channels)):
        most = min(shape).bit_length() - 1
        fewer = f"List at most {most} widths in model.channels, or use" if most > 0 else "Use"
        raise InputError(
            f"Inputs of {shape[0]}×{shape[1]} are too small for {len(channels)} blocks, which "
            f"need {least}×{least}. {fewer} larger inputs (dataset.seconds, features.mels, "
            "certify.band)."
        )


def build(
    channels: Sequence[int], factory: str | None, classes: int, shape: Sequence[int]
) -> nn.Module:
    """A new network on the CPU, with weights drawn from torch's global generator."""
    if factory is None:
        check_size(channels, shape)
        return Network(channels, classes)
    source, _, function = factory.rpartition(":")
    try:
        network = getattr(_import(source), function)(classes, tuple(shape))
        if not isinstance(network, nn.Module):
            raise TypeError(f"it returned {type(network).__name__}")
        # The trial also gives lazy modules their weights.
        with torch.no_grad():
            found = list(network.eval()(torch.zeros(2, 1, *shape)).shape)
        if found != [2, classes]:
            raise ValueError(f"2 clips of {classes} classes gave an output of shape {found}")
        if not any(weight.requires_grad for weight in network.parameters()):
            raise ValueError("the module has no weights to train")
    except Exception as error:  # The user's code can raise anything.
        raise factory_error(factory, error) from error
    return network.train()


def factory_error(factory: str, error: Exception) -> InputError:
    """What to tell the user when their own network has raised `error`."""
    return InputError(
        f"model.factory '{factory}' failed: {type(error).__name__}: {error}\n"
        "It must be module:function or file.py:function, where function(classes, (height, width)) "
        "returns a torch.nn.Module from [batch, 1, height, width] to [batch, classes]."
    )


def _import(source: str) -> ModuleType:
    if not source.endswith(".py"):
        return importlib.import_module(source)
    spec = importlib.util.spec_from_file_location("earmark_factory", source)
    assert spec and spec.loader
    # Dataclasses look their module up by name.
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
