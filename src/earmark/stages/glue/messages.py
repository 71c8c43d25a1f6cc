"""What jobs have to say to the user, on its way from any node to the terminal."""

import os
import secrets
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from earmark import files, notes

RUN = "EARMARK_RUN"  # names the run's mailbox, and reaches its jobs through the environment
RELAYED = "EARMARK_RELAYED"  # set where the terminal shows the mailbox, so that jobs print nothing


class Message(NamedTuple):
    stage: str
    text: str
    status: int = 0  # the job's exit status
    check: str = ""  # the integrity check that failed
    log: str = ""
    final: bool = False  # a refusal, which trying again would not change


def new_run() -> str:
    """A name for a run's mailbox."""
    return secrets.token_hex(8)


def mailboxes(root: Path) -> Path:
    """The folder of the mailboxes of the project at `root`."""
    return root / ".snakemake" / "earmark" / "messages"


def post(root: Path, message: Message) -> bool:
    """Leave a message for this run's terminal, and say whether that will show it."""
    with suppress(KeyError, OSError):  # On a full disk, the job must speak for itself.
        name = f"{time.time_ns()}-{secrets.token_hex(4)}.json"
        files.write(mailboxes(root) / os.environ[RUN] / name, files.readable(message._asdict()))
        return RELAYED in os.environ
    return False


def is_refusal(root: Path, log: str) -> bool:
    """Whether the job of this run that has this log was refused."""
    said = read(root, os.environ[RUN]).values()
    return any(each.final and Path(each.log) == Path(log) for each in said)


def read(root: Path, run: str) -> dict[str, Message]:
    """A run's messages by their file's name, the oldest first."""
    paths = sorted((mailboxes(root) / run).glob("[!.]*.json"))
    shape = Message.__annotations__
    return {path.name: Message(**notes.read(path, "Delete it", shape)) for path in paths}
