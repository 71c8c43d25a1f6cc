"""Fetch a checksummed archive and unpack it, so that the folder appears whole or not at all."""

import os
import stat
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

import archi

from earmark import files
from earmark.corpus import transfer
from earmark.errors import InputError

MAX_UNPACKED_BYTES = 64 * 2**30
_BY_HAND = "download and unpack it yourself, and set dataset.path to that folder"


def download(url: str, sha256: str, destination: Path) -> None:
    """Make `destination` the unpacked archive. An existing folder with files in it is kept."""
    if destination.is_dir() and any(destination.iterdir()):
        return
    try:
        destination.parent.mkdir(parents=True, exist_ok=True)
        archive = _fetch(url, sha256, destination.with_name(f".{destination.name}.archive"))
        with _staged(destination) as staging:
            _unpack(url, archive, staging)
    except archi.Error as error:
        raise InputError(
            f"{url} cannot be unpacked ({os.fsdecode(error.args[-1])}): {_BY_HAND}."
        ) from error
    except OSError as error:
        raise InputError(
            f"{url} could not be saved in {destination} ({error}). Check the free space "
            f"and run again, or {_BY_HAND}."
        ) from error
    archive.unlink(missing_ok=True)


def _fetch(url: str, sha256: str, archive: Path) -> Path:
    """A finished download is kept until it is unpacked, so a retry does not repeat it."""
    if archive.exists():
        if files.sha256_file(archive) != sha256.lower():
            raise InputError(
                f"{archive} does not match dataset.sha256. Check that it is the whole file from "
                f"{url}, or delete it and run again."
            )
        return archive
    if not url.startswith(("https://", "http://")):
        raise InputError(f"dataset.url: {url!r} is not a web address. For a folder, set path.")
    by_hand = f"fetch it in a browser, move the file to {archive} and run again"
    partial = archive.with_name(f"{archive.name}.{sha256[:16]}.partial")
    try:
        is_page = transfer.fetch(url, partial)
    except transfer.TransferError as error:
        raise InputError(f"{url} {error}, or {by_hand}.") from error
    if (found := files.sha256_file(partial)) == sha256.lower():
        return partial.replace(archive)
    partial.unlink()
    if is_page:
        raise InputError(
            f"{url} sent a web page in place of the file, such as a check for a browser or a "
            f"sign-in. To go on, {by_hand}."
        )
    raise InputError(
        f"{url} does not match dataset.sha256, so it was discarded: its hash was {found}. Run "
        "again; if it still differs, the file has changed at its source."
    )


@contextmanager
def _staged(destination: Path) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(dir=destination.parent, prefix=".unpacking-") as scratch:
        staging = Path(scratch, "files")  # Unlike `scratch`, it gets the user's usual permissions.
        staging.mkdir()
        yield staging
        staging.replace(destination)


def _unpack(url: str, archive: Path, folder: Path) -> None:
    """Write plain files only: no links, owners or permissions come from the archive."""
    print(f"Unpacking {url}", file=sys.stderr)
    total = 0
    # By name: given an open file, archi 3.8 reads from a buffer that it has already freed.
    for entry in archi.Archive(str(archive)):
        if stat.S_ISDIR(entry.mode):
            continue
        name = PurePosixPath(entry.filename.replace("\\", "/"))
        if not stat.S_ISREG(entry.mode) or name.is_absolute() or ".." in name.parts:
            raise InputError(
                f"{url} holds {entry.filename!r}, which is a link or leaves the folder, so "
                "nothing was unpacked. Check dataset.url."
            )
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with (folder / name).open("wb") as file:
            while block := entry.read(2**20):
                total += file.write(block)
                if total > MAX_UNPACKED_BYTES:
                    limit = f"{MAX_UNPACKED_BYTES >> 30} GiB"
                    raise InputError(f"{url} unpacks to over {limit}, the limit: {_BY_HAND}.")
