"""What the trainer recorded in a checkpoint's header. Reading it needs no torch."""

import json
from typing import Any


def read(checkpoint: bytes) -> dict[str, Any]:
    """The roots, recipe, feature settings and package versions behind a verified checkpoint."""
    header = json.loads(checkpoint[8 : 8 + int.from_bytes(checkpoint[:8], "little")])
    (description,) = header["__metadata__"].values()
    return {name: json.loads(text) for name, text in json.loads(description)["about"].items()}
