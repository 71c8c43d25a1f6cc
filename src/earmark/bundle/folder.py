"""Writing a new folder, whole or not at all."""

import secrets
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from earmark.errors import InputError


def require_free(folder: Path, reserved: Collection[Path]) -> None:
    """Raise unless `folder` is new or empty, and lies in none of the `reserved` folders."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} exists, and export replaces nothing. Name a new folder.")
    for other in reserved:
        if folder.resolve().is_relative_to(other.resolve()):
            raise InputError(f"{folder} would lie in {other}, which is not for it. Name another.")


@contextmanager
def drafted(folder: Path) -> Iterator[Path]:
    """A hidden folder that becomes `folder` if the block succeeds, and is otherwise removed."""
    place = folder.resolve()
    draft = place.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        draft.mkdir(parents=True)
        yield draft
        draft.rename(place)  # This fails if files have appeared there meanwhile.
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(folder)) from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)
