"""Small JSON files that Earmark leaves for itself."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, get_args, get_origin

from earmark.errors import InputError


def _fits(value: Any, kind: Any) -> bool:
    if get_origin(kind) is list:
        return isinstance(value, list) and all(_fits(each, *get_args(kind)) for each in value)
    return isinstance(value, kind) and not (isinstance(value, str) and "\0" in value)


def read(path: Path, remedy: str, shape: Mapping[str, Any]) -> dict[str, Any]:
    """The note in the file, which must have each key of `shape` with a value of that type."""
    with suppress(ValueError, RecursionError):
        note = json.loads(path.read_bytes())
        if isinstance(note, dict) and all(_fits(note.get(key), shape[key]) for key in shape):
            return note
    raise InputError(f"{path} is damaged, or is from a newer Earmark. {remedy}, and try again.")
