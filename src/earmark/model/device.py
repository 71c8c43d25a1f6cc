"""Where and how a network runs."""

import socket
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from errno import EADDRINUSE
from functools import cache
from itertools import count

import torch
from torch import nn

from earmark.errors import InputError
from earmark.model.network import Network, factory_error
from earmark.progress import log

Forward = Callable[[torch.Tensor], torch.Tensor]


def choose(name: str) -> torch.device:
    """The device that a value of `train.device` means on this machine."""
    if name == "cpu":
        return torch.device("cpu")
    gpu, faults = _gpu()
    if gpu is not None:
        return gpu
    if name == "cuda":
        found = f"cannot use any GPU here: {faults}" if faults else "finds no GPU on this machine"
        raise InputError(
            f"train.device is 'cuda', but PyTorch {found}. "
            "Set it to 'auto' or 'cpu', or run where there is a GPU that it can use."
        )
    if faults:
        log.warning(f"Using the CPU, because PyTorch cannot use any GPU here: {faults}.")
    return torch.device("cpu")


@cache
def _gpu() -> tuple[torch.device | None, str]:
    """The least shared GPU that works, which this process keeps, or what is wrong with each."""
    left = list(range(torch.cuda.device_count())) if torch.cuda.is_available() else []
    faults = []
    while left:
        index, claim = _claim(left)
        try:
            # Only a kernel's launch shows whether the build has code for this GPU.
            torch.ones(1, device=(device := torch.device("cuda", index))).add(1).item()
        except RuntimeError as error:
            major, minor = torch.cuda.get_device_capability(index)
            gpu = f"{torch.cuda.get_device_name(index)}, compute capability {major}.{minor}"
            cause = str(error).partition("\n")[0]
            faults.append(f"GPU {index} ({gpu}) gave '{cause}'")
            left.remove(index)
            claim.close()
        else:
            claim.detach()  # It lasts as long as the process.
            return device, ""
    return None, "; ".join(faults)


def _claim(indices: Sequence[int]) -> tuple[int, socket.socket]:
    """The GPU that the fewest of Earmark's processes use, and this one's claim on it.

    A claim is a name in Linux's abstract namespace, which only one socket can have. It takes no
    connection, needs no file, and goes when its process dies.
    """
    claim = socket.socket(socket.AF_UNIX)
    for turn, index in ((turn, index) for turn in count() for index in indices):
        try:
            claim.bind(f"\0earmark-gpu-{torch.cuda.get_device_properties(index).uuid}-{turn}")
            break
        except OSError as error:
            if error.errno != EADDRINUSE:
                break
    return index, claim


@contextmanager
def isolated(device: torch.device) -> Iterator[None]:
    """Use one thread and this device, and leave the caller's threads and random state alone."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    on_gpu = device.type == "cuda"
    try:
        with (
            torch.cuda.device(device) if on_gpu else nullcontext(),
            torch.random.fork_rng([device] if on_gpu else []),
        ):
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
