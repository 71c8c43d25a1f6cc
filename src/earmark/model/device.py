"""Where and how a network runs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from torch import nn

from earmark.errors import InputError
from earmark.model.network import Network, factory_error

Forward = Callable[[torch.Tensor], torch.Tensor]


def choose(name: str) -> torch.device:
    """The device that a value of `train.device` means on this machine."""
    if name != "cpu" and torch.cuda.is_available():
        return torch.device("cuda", torch.cuda.current_device())
    if name == "cuda":
        raise InputError(
            "train.device is 'cuda', but PyTorch finds no GPU on this machine. "
            "Set it to 'auto' or 'cpu', or run where there is a GPU."
        )
    return torch.device("cpu")


@contextmanager
def isolated(device: torch.device) -> Iterator[None]:
    """Use one thread, and leave the caller's thread count and random state as they were."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.random.fork_rng([device] if device.type == "cuda" else []):
            yield
    finally:
        torch.set_num_threads(threads)


def runner(network: nn.Module, factory: str | None, device: torch.device) -> Forward:
    """Move the network to the device, and return the quickest way to call it there."""
    network.to(device)
    if device.type == "cpu" and factory is None and isinstance(network, Network):
        # Imported here, so that a GPU machine needs no Numba.
        from earmark.model.fast.network import FastNetwork

        return FastNetwork(network)
    mixed = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)

    def forward(batch: torch.Tensor) -> torch.Tensor:
        try:
            with torch.autocast(device.type, torch.bfloat16, enabled=mixed):
                logits: torch.Tensor = network(batch)
            return logits.float()
        except Exception as error:  # The user's code can raise anything.
            if factory is None:
                raise
            raise factory_error(factory, error) from error

    return forward
