"""What the trainer recorded in a checkpoint's header. Neither reading nor writing needs torch."""

import json
from collections.abc import Mapping
from typing import Any

from earmark.errors import InputError

FORMAT = 1
NOT_OURS = "This is not an Earmark checkpoint. Name a model.safetensors under results/."


def metadata(description: Mapping[str, Any]) -> dict[str, str]:
    """The safetensors metadata that holds a description."""
    # One key, because safetensors writes several in a random order.
    return {"earmark": json.dumps({**description, "format": FORMAT}, sort_keys=True)}


def description(checkpoint: bytes) -> dict[str, Any]:
    """What `metadata` was given."""
    try:
        # safetensors reads metadata only from a path.
        header = json.loads(checkpoint[8 : 8 + int.from_bytes(checkpoint[:8], "little")])
        found: dict[str, Any] = json.loads(header["__metadata__"]["earmark"])
        version = found.pop("format")
    except (KeyError, ValueError) as error:
        raise InputError(NOT_OURS) from error
    if version != FORMAT:
        raise InputError(
            f"The checkpoint has format {version}, and this release reads format {FORMAT}. "
            "Use the release that wrote it, or train it again."
        )
    return found


def read(checkpoint: bytes) -> dict[str, Any]:
    """The roots, recipe, feature settings and package versions behind a verified checkpoint."""
    return {name: json.loads(text) for name, text in description(checkpoint)["about"].items()}


def is_hardened(checkpoint: bytes) -> bool:
    """Whether it holds the hardened model, and not a network."""
    return description(checkpoint).get("kind") == "hardened"
