"""The files behind a log: approvals/ and the pin in the project, and a copy in EARMARK_HOME.

Nothing here decides whether to trust them.
"""

import fcntl
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from earmark import files, permissions
from earmark.errors import DigestError, InputError, IntegrityError
from earmark.project import Project
from earmark.trust import log as logs
from earmark.trust.envelope import Envelope
from earmark.trust.log import Log
from earmark.trust.pin import Pin
from earmark.trust.store import Store

LOG = "log.jsonl"


class LogFiles:
    def __init__(self, project: Project) -> None:
        self.project, self.path = project, project.approvals / LOG
        self.pending = project.approvals / "pending"
        self.note = "demo-log" if project.demo else "log"  # says which log this folder last had
        self._locked = False

    def shown(self, path: Path) -> str:
        """A path as messages give it."""
        return os.path.relpath(path, self.project.root)

    def pin(self) -> Pin | None:
        """The project's pin, if it has one."""
        path = self.project.pin
        return Pin.parse(path.read_bytes(), self.shown(path)) if path.exists() else None

    def read(self) -> bytes:
        """The bytes of the project's log, or none if it is missing."""
        return self.path.read_bytes() if self.path.exists() else b""

    def last_here(self) -> tuple[str, bool]:
        """The project that this folder last held, if any, and whether its files were written."""
        note = self.project.recall(self.note, project=str, written=bool)
        return note.get("project", ""), note.get("written", True)

    def note_project(self, project: str, written: bool = True) -> None:
        """Note in EARMARK_HOME which project this folder holds."""
        self.project.remember(self.note, {"project": project, "written": written})

    def memory(self, project: str) -> Path:
        """Where this machine keeps the longest log of a project, with its pin and manifests."""
        return self.project.home / "logs" / project

    def remembered(self, project: str) -> list[Envelope]:
        """The entries of the longest log that this machine has seen of the project."""
        path = self.memory(project) / LOG
        try:
            return logs.split(path.read_bytes(), str(path))[0] if path.exists() else []
        except IntegrityError:
            raise InputError(f"{path} is damaged. Delete it, and try again.") from None

    def remember(self, log: Log) -> None:
        """Keep a copy of the log, which may then never be shortened on this machine."""
        pin = log.pin()
        folder = self.memory(pin.project)
        for approval in log.approvals():
            path = folder / f"{approval.manifest}.tsv"
            if not path.exists() and (data := self.any_manifest(pin.project, approval.manifest)):
                permissions.write_private(path, data)
        permissions.write_private(folder / LOG, log.dump())
        permissions.write_private(folder / "pin.json", pin.dump())

    def write(self, log: Log) -> None:
        """Make this the project's log, in an order that a crash at any point leaves usable."""
        pin = log.pin()
        self.note_project(pin.project, written=False)
        if len(self.remembered(pin.project)) <= len(log.entries):  # It never forgets a longer one.
            self.remember(log)
        if self.project.demo:
            files.write(self.project.approvals / ".gitignore", b"*\n")
        for digest in {approval.manifest for approval in log.approvals()}:
            path, data = self.manifest_path(digest), self.any_manifest(pin.project, digest)
            if data and _if_whole(path, digest) is None:
                files.write(path, data)
        files.write(self.path, log.dump())
        files.write(self.project.pin, pin.dump())
        self.note_project(pin.project)

    def restore(self, project: str) -> Log | None:
        """Write the remembered log of the project back, if there is one."""
        folder = self.memory(project)
        if not project or not (folder / "pin.json").exists() or not (folder / LOG).exists():
            return None
        pin = Pin.parse((folder / "pin.json").read_bytes(), str(folder / "pin.json"))
        log = Log.parse((folder / LOG).read_bytes(), pin, str(folder / LOG))
        self.write(log)
        return log

    def finish_writing(self) -> None:
        """After a crash inside `write`: see it through, unless the folder has moved on since."""
        last, pin = self.last_here()[0], self.pin()
        kept = {each.id for each in self.remembered(last)}
        here = {each.id for each in logs.split(self.read(), self.shown(self.path))[0]}
        if (pin and pin.project != last) or not here <= kept or not self.restore(last):
            self.project.forget(self.note)

    def manifest_path(self, digest: str) -> Path:
        return self.project.approvals / "manifests" / f"{digest}.tsv"

    def manifest(self, project: str, digest: str) -> bytes | None:
        """An approved manifest. One that lies changed in approvals/ is refused."""
        path = self.manifest_path(digest)
        if path.exists() and _if_whole(path, digest) is None:
            raise DigestError(
                f"{self.shown(path)} is not the manifest that was approved. "
                "Restore it from git, or with `earmark log restore`."
            )
        return self.any_manifest(project, digest)

    def any_manifest(self, project: str, digest: str) -> bytes | None:
        """A whole copy of the manifest, from approvals/, EARMARK_HOME or the store."""
        stored = Store(self.project.store).path(digest)
        places = self.manifest_path(digest), self.memory(project) / f"{digest}.tsv", stored
        return next(filter(None, (_if_whole(path, digest) for path in places)), None)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep out others who write a log through this home or in this folder."""
        if self._locked:
            yield
            return
        with ExitStack() as held:
            for path in self.project.home / "lock", self.project.root / ".snakemake/earmark/lock":
                with suppress(OSError):  # A folder may be read-only, or have no locks.
                    permissions.make_private(self.project.home)
                    path.parent.mkdir(parents=True, exist_ok=True)
                    fcntl.flock(held.enter_context(path.open("ab")), fcntl.LOCK_EX)
            self._locked = True
            try:
                yield
            finally:
                self._locked = False


def _if_whole(path: Path, digest: str) -> bytes | None:
    """git may have given the lines Windows's endings. No field can hold a carriage return."""
    data = path.read_bytes().replace(b"\r\n", b"\n") if path.is_file() else None
    return data if data and files.sha256(data) == digest else None
