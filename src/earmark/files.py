"""Hashing and writing files, and the JSON that goes into them."""

import hashlib
import json
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

PACKAGE = Path(__file__).parent


def sha256(*parts: bytes | memoryview) -> str:
    """The hash, in hex, of the parts joined end to end."""
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part)
    return digest.hexdigest()


def sha256_file(path: Path | str) -> str:
    """The hash, in hex, of a file of any size."""
    with open(path, "rb", buffering=0) as stream:  # noqa: PTH123 - a Path per clip is slow
        return hashlib.file_digest(stream, "sha256").hexdigest()


def compact(value: Any) -> bytes:
    """JSON with one spelling for each value, fit for hashing and signing."""
    return json.dumps(value, sort_keys=True, separators=(",", ":"), allow_nan=False).encode()


def readable(value: Any) -> bytes:
    """JSON laid out for a person."""
    return (
        json.dumps(value, indent=1, ensure_ascii=False, allow_nan=False).encode(
            errors="backslashreplace"
        )
        + b"\n"
    )


@contextmanager
def draft(path: Path, data: bytes, mode: int) -> Iterator[Path]:
    """A hidden file beside `path` that holds all of `data` on disk, removed unless renamed."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        descriptor = os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
        with os.fdopen(descriptor, "wb") as stream:
            stream.write(data)
            stream.flush()
            os.fsync(descriptor)
        yield temporary
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        temporary.unlink(missing_ok=True)


def write(path: Path, data: bytes, mode: int = 0o666) -> None:
    """Write all or nothing: a crash or a full disk leaves whatever was there before."""
    with draft(path, data, mode) as temporary:
        temporary.replace(path)
