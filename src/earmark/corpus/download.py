"""Fetch a checksummed archive and unpack it, so that the folder appears whole or not at all."""

import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any

import pooch

from earmark.errors import InputError

MAX_UNPACKED_BYTES = 64 * 2**30
_BY_HAND = "download and unpack it yourself, and set dataset.path to that folder"


def download(url: str, sha256: str, destination: Path) -> None:
    """Make `destination` the unpacked archive. An existing folder with files in it is kept."""
    if destination.is_dir() and any(destination.iterdir()):
        return
    libarchive = _libarchive(url)  # Before the download, which is long.
    try:
        destination.parent.mkdir(parents=True, exist_ok=True)
        archive = _fetch(url, sha256, destination.with_name(f".{destination.name}.archive"))
        with _staged(destination) as staging, libarchive.file_reader(str(archive)) as entries:
            _unpack(url, entries, staging)
    except libarchive.ArchiveError as error:
        raise InputError(f"{url} cannot be unpacked ({error.msg}): {_BY_HAND}.") from error
    except OSError as error:
        raise InputError(
            f"{url} could not be saved in {destination} ({error}). Check the network and the "
            f"free space and run again, or {_BY_HAND}."
        ) from error
    archive.unlink(missing_ok=True)


def _libarchive(url: str) -> Any:
    try:
        import libarchive
    except (ImportError, OSError, AttributeError, TypeError) as error:
        # The binding fails in each of these ways, by platform, when the C library is absent.
        raise InputError(
            f"Unpacking {url} needs the libarchive library. Install it (apt install "
            f"libarchive-tools, dnf install libarchive or conda install libarchive), or {_BY_HAND}."
        ) from error
    return libarchive


def _fetch(url: str, sha256: str, archive: Path) -> Path:
    if not url.startswith(("https://", "http://")):
        raise InputError(f"dataset.url: {url!r} is not a web address. For a folder, set path.")
    downloader = pooch.HTTPDownloader(progressbar=True, chunk_size=2**20, timeout=60)
    try:
        pooch.retrieve(url, f"sha256:{sha256}", archive.name, archive.parent, downloader=downloader)
    except OSError:
        raise  # A malformed address is also a ValueError, but no fault of the checksum.
    except ValueError as error:
        raise InputError(
            f"{url} does not match dataset.sha256, so it was discarded. Run again; if it still "
            f"differs, the file has changed at its source. {error}"
        ) from error
    return archive


@contextmanager
def _staged(destination: Path) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(dir=destination.parent, prefix=".unpacking-") as scratch:
        staging = Path(scratch, "files")  # Unlike `scratch`, it gets the user's usual permissions.
        staging.mkdir()
        yield staging
        staging.replace(destination)


def _unpack(url: str, entries: Any, folder: Path) -> None:
    """Write plain files only: no links, owners or permissions come from the archive."""
    print(f"Unpacking {url}", file=sys.stderr)
    total = 0
    for entry in entries:
        if entry.isdir:
            continue
        name = PurePosixPath(entry.pathname.replace("\\", "/"))
        if not entry.isreg or entry.islnk or name.is_absolute() or ".." in name.parts:
            raise InputError(
                f"{url} holds {entry.pathname!r}, which is a link or leaves the folder, so "
                "nothing was unpacked. Check dataset.url."
            )
        total += entry.size or 0
        if total > MAX_UNPACKED_BYTES:
            raise InputError(f"{url} unpacks to over {MAX_UNPACKED_BYTES >> 30} GiB: {_BY_HAND}.")
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with (folder / name).open("wb") as file:
            file.writelines(entry.get_blocks(2**20))
