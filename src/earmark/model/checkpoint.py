"""Tensors and their description in one safetensors file, with the same bytes on every run."""

import json
from collections.abc import Mapping
from typing import Any

import safetensors.torch
import torch

from earmark.errors import InputError

FORMAT = 1


def pack(tensors: Mapping[str, torch.Tensor], description: Mapping[str, Any]) -> bytes:
    """The file that holds the tensors, with the description as its metadata."""
    # One key, because safetensors writes several in a random order.
    metadata = {"earmark": json.dumps({**description, "format": FORMAT}, sort_keys=True)}
    # Copies, because safetensors refuses the tied weights that a user's module may have.
    copies = {name: tensor.cpu().contiguous().clone() for name, tensor in tensors.items()}
    return safetensors.torch.save(copies, metadata)


def unpack(data: bytes) -> tuple[dict[str, torch.Tensor], dict[str, Any]]:
    """The reverse of `pack`."""
    try:
        tensors = safetensors.torch.load(data)
        # safetensors reads metadata only from a path.
        header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
        description = json.loads(header["__metadata__"]["earmark"])
        version = description.pop("format")
    except (safetensors.SafetensorError, KeyError, ValueError) as error:
        raise InputError(
            "This is not an Earmark checkpoint. Name a model.safetensors under results/."
        ) from error
    if version != FORMAT:
        raise InputError(
            f"The checkpoint has format {version}, and this release reads format {FORMAT}. "
            "Use the release that wrote it, or train it again."
        )
    return tensors, description
