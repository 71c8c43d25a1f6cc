"""Telling a live run from a dead one, and clearing up after a dead one.

Each run holds a shared `flock`, which the system drops when the run dies. Snakemake's lock files
would stay, and stop the next run.
"""

import fcntl
import os
import shutil
from contextlib import suppress
from pathlib import Path

from earmark.stages.glue import messages


def start_run(root: Path) -> Path:
    """Count this process as a live run, and return the folder for its Snakemake locks.

    If no other run of the project at `root` is alive, their locks and messages are cleared.
    """
    locks = root / ".snakemake" / "earmark" / "locks"
    locks.parent.mkdir(parents=True, exist_ok=True)
    held = os.open(locks.with_name("running"), os.O_CREAT | os.O_RDWR, 0o666)
    with suppress(OSError):  # Another run is alive.
        fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
        for folder in locks, messages.mailboxes(root):
            shutil.rmtree(folder, ignore_errors=True)
    with suppress(OSError):  # Some shared file systems have no locks.
        fcntl.flock(held, fcntl.LOCK_SH)
    locks.mkdir(exist_ok=True)
    return locks
