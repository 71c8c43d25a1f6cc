"""The files behind `audit.encoder`, found and hashed without running anything."""

from functools import cache
from pathlib import Path

from earmark import factory, files

# All that is ever fetched or read of a model: no pickle, and no code.
PATTERNS = (
    "config.json",
    "preprocessor_config.json",
    "model*.safetensors",
    "model.safetensors.index.json",
)


def is_function(encoder: str) -> bool:
    """Whether the encoder is the user's own code, given as `file.py:function`."""
    return encoder.rpartition(":")[0].endswith(".py")


def model_files(folder: Path) -> list[Path]:
    """The files of a model's folder that are used."""
    return sorted(path for pattern in PATTERNS for path in folder.glob(pattern))


def folder_digest(folder: Path) -> str:
    """One hash of the names and contents of `model_files`."""
    hashes = {path.name: files.sha256_file(path) for path in model_files(folder)}
    return files.sha256(files.compact(hashes))


@cache
def local_digest(encoder: str | None) -> str | None:
    """The hash of a function's code or a folder's model. A hub's model has none until fetched."""
    if encoder is None:
        return None
    if is_function(encoder):
        return factory.digest(encoder)
    folder = Path(encoder).expanduser()
    return folder_digest(folder) if folder.is_dir() else None
