"""Telling a live run from a dead one, and clearing up after a dead one.

Each run holds a shared `flock`, which the system drops when the run dies. Snakemake's lock files
would stay, and stop the next run.
"""

import fcntl
import os
import shutil
from contextlib import suppress
from pathlib import Path

from earmark.errors import InputError
from earmark.stages.glue import messages


def _open(root: Path) -> int:
    path = root / ".snakemake" / "earmark" / "running"
    path.parent.mkdir(parents=True, exist_ok=True)
    return os.open(path, os.O_CREAT | os.O_RDWR, 0o666)


def keep_runs_out(root: Path) -> None:
    """Make runs of the project wait until this process ends. Refused if one is alive."""
    try:
        fcntl.flock(_open(root), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise InputError(
            f"The workflow is running in {root}. Try again when it has ended."
        ) from None


def start_run(root: Path) -> Path:
    """Count this process as a live run, and return the folder for its Snakemake locks.

    If no other run of the project at `root` is alive, their locks and messages are cleared.
    """
    held, locks = _open(root), root / ".snakemake" / "earmark" / "locks"
    with suppress(OSError):  # Another run is alive.
        fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
        for folder in locks, messages.mailboxes(root):
            shutil.rmtree(folder, ignore_errors=True)
    with suppress(OSError):  # Some shared file systems have no locks.
        fcntl.flock(held, fcntl.LOCK_SH)
    locks.mkdir(exist_ok=True)
    return locks
