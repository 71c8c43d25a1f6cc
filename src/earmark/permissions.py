"""Keeping EARMARK_HOME for its owner alone, as ssh does its keys."""

import grp
import os
import pwd
import shlex
import stat
from contextlib import suppress
from pathlib import Path

from earmark import files
from earmark.errors import IntegrityError


def make_private(folder: Path) -> None:
    """Make the folder and any missing parents, for their owner alone whatever the umask."""
    if not folder.exists():
        make_private(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)


def write_private(path: Path, data: bytes) -> None:
    """As `files.write`, for the owner alone."""
    make_private(path.parent)
    files.write(path, data, 0o600)


def _shares_group(status: os.stat_result) -> bool:
    """False for the group of one that many systems give each user."""
    with suppress(KeyError):
        group, owner = grp.getgrgid(status.st_gid), pwd.getpwuid(status.st_uid).pw_name
        return group.gr_name != owner or not set(group.gr_mem) <= {owner}
    return True


def require_private(home: Path, notes: Path) -> None:
    """Refuse a home whose keys, logs or these `notes` another user could replace."""
    if not home.exists():
        return
    inside = [
        *home.glob("keys/**/*"),
        *home.glob("logs/*"),
        *home.glob("logs/*/*"),
        *notes.glob("*"),
    ]
    group_enters = home.stat().st_mode & stat.S_IXGRP
    for path in home, home / "keys", home / "logs", notes.parent, notes, *inside:
        try:
            status = path.stat()
        except (FileNotFoundError, NotADirectoryError):
            continue
        by_group = group_enters and status.st_mode & stat.S_IWGRP and _shares_group(status)
        if by_group or status.st_mode & stat.S_IWOTH:
            raise IntegrityError(
                f"Other users can write {path}, so the keys and approvals in EARMARK_HOME cannot "
                f"be trusted. Check them, then run: chmod -R go-rwx {shlex.quote(str(home))}"
            )
        if os.geteuid() and status.st_uid not in (0, os.geteuid()):
            raise IntegrityError(
                f"{path} belongs to another user, who could replace its keys. "
                "Set EARMARK_HOME to a folder of your own."
            )
