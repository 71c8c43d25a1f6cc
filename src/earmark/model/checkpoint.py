"""Tensors and their description in one safetensors file, with the same bytes on every run."""

from collections.abc import Mapping
from typing import Any

import safetensors.torch
import torch

from earmark.errors import InputError
from earmark.model import about


def pack(tensors: Mapping[str, torch.Tensor], description: Mapping[str, Any]) -> bytes:
    """The file that holds the tensors, with the description as its metadata."""
    # Copies, because safetensors refuses the tied weights that a user's module may have.
    copies = {name: tensor.cpu().contiguous().clone() for name, tensor in tensors.items()}
    return safetensors.torch.save(copies, about.metadata(description))


def unpack(data: bytes) -> tuple[dict[str, torch.Tensor], dict[str, Any]]:
    """The reverse of `pack`."""
    try:
        return safetensors.torch.load(data), about.description(data)
    except safetensors.SafetensorError as error:
        raise InputError(about.NOT_OURS) from error
