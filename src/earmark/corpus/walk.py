"""List a dataset's files. Every start of the workflow does this, so it imports next to nothing."""

import os
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

_LITTER = frozenset(
    {"__macosx", "thumbs.db", "desktop.ini", "icon\r", "$recycle.bin", "@eadir", "lost+found"}
)


def is_litter(name: str) -> bool:
    """Whether a desktop, a file server or an office program made this file or folder."""
    return name.startswith((".", "~$")) or name.lower() in _LITTER


def _identity(path: str | Path) -> tuple[int, int]:
    status = Path(path).stat()
    return status.st_dev, status.st_ino


def files(
    folder: Path,
    skip: Collection[Path] = (),
    unreadable: Callable[[str, OSError], None] = lambda name, error: None,
) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Each regular file's relative POSIX path and entry, in an order that names alone decide.

    Links are followed, except back into a folder that holds them. Broken links and folders that
    cannot be listed go to `unreadable`.
    """
    pending = [("", os.fspath(folder), {_identity(path) for path in skip if path.exists()})]
    while pending:
        prefix, path, closed = pending.pop()
        try:
            identity = _identity(path)
            if identity in closed:
                continue
            with os.scandir(path) as scan:
                entries = sorted(scan, key=lambda entry: entry.name)
        except OSError as error:
            unreadable(prefix, error)
            continue
        closed = closed | {identity}
        for entry in entries:
            if is_litter(entry.name):
                continue
            try:
                if entry.is_file():
                    yield prefix + entry.name, entry
                elif entry.is_dir():
                    pending.append((f"{prefix}{entry.name}/", entry.path, closed))
                else:
                    entry.stat()  # Raises for a broken link; a pipe or a device is no clip.
            except OSError as error:
                unreadable(prefix + entry.name, error)
