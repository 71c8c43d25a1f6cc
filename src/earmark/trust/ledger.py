"""A project's approvals, kept in EARMARK_HOME with the manifests that they approve."""

import re
import shutil
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from earmark import files
from earmark.errors import DigestError, InputError, IntegrityError
from earmark.project import Project
from earmark.trust import manifest
from earmark.trust.envelope import Envelope, Statement
from earmark.trust.keys import CURATOR, PIPELINE, Keyring, Keys, PublicKey, Signer, by_id
from earmark.trust.log import Approval, Log
from earmark.trust.manifest import Sample
from earmark.trust.store import Store


class Ledger:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.keyring = Keyring(project.home)
        self.path = project.state / "log.jsonl"
        self._manifests = Store(project.state / "manifests")
        self._origin = project.store / "approved-in"
        self._load()

    def _load(self) -> None:
        imported = self.project.recall("curators", keys=list).get("keys", [])
        pinned = map(PublicKey.from_json, imported)
        known = by_id([*self.keyring.public_keys().values(), *pinned])
        self.log = Log()
        if self.path.exists():
            try:
                self.log = Log.parse(self.path.read_bytes(), known, str(self.path))
            except IntegrityError as error:
                step = "Move it away, and bring back a copy with `earmark log import`."
                raise type(error)(f"{error} {step}") from None
        self.keys = by_id([*known.values(), *self.log.keys()])
        self.approvals = self.log.approvals()

    def pipeline(self) -> Signer:
        signer = self.keyring.signer(PIPELINE)
        self.keys.setdefault(signer.key.id, signer.key)
        return signer

    def history(self, dataset: str) -> list[Approval]:
        return [approval for approval in self.approvals if approval.dataset == dataset]

    def latest(self, dataset: str) -> Approval | None:
        """The last approval, whether or not its key is still good."""
        return next(reversed(self.history(dataset)), None)

    def void(self, approval: Approval) -> bool:
        return self.keys[approval.envelope.keyid].revoked

    def in_force(self, dataset: str) -> Approval:
        self._refuse_rollback(self.log)
        approval = self.latest(dataset)
        if approval is None and self.approved_elsewhere():
            raise IntegrityError(
                f"{self.project.root} was approved before, but {self.project.home} has no "
                "approvals for that path. Take the curator's with `earmark log import`, or review "
                "the data yourself with `earmark approve`. If you only moved the project, run the "
                "workflow once with the same EARMARK_HOME."
            )
        if approval is None:
            raise IntegrityError(
                f"Dataset '{dataset}' has no approval in {self.project.root}. If that is not "
                "the project's folder, go there. Otherwise review the data with `earmark approve`, "
                "or take the curator's approvals with `earmark log import`."
            )
        if self.void(approval):
            raise IntegrityError(
                f"Approval {approval.index} of '{dataset}' is signed by a revoked key. "
                "Review the data and approve it again with `earmark approve`."
            )
        return approval

    def samples(self, approval: Approval) -> list[Sample]:
        data = self._manifests.get(approval.manifest)
        data = data or Store(self.project.store).get(approval.manifest)
        if data is None:
            raise DigestError(
                f"The manifest of approval {approval.index} is missing or damaged. Copy "
                f"{Store(Path('store')).path(approval.manifest)} from the curator's project."
            )
        return manifest.load(data)

    def approve(
        self, dataset: str, samples: Sequence[Sample], reason: str, made_with: dict[str, Any]
    ) -> Approval:
        """Append an approval of exactly `samples`. `made_with`: `settings`, `code`, `probe`."""
        seen = self.log
        self._load()
        if not seen.extends(self.log):
            raise InputError("Another approval was made meanwhile. Review the data again.")
        self._refuse_rollback(self.log)
        if not self.writable():
            raise InputError(
                f"The approvals of {self.project.root} were imported, and only their curator "
                "adds to them. Ask for a new `earmark log export`."
            )
        curator, data = self.keyring.signer(CURATOR), manifest.dump(samples)
        Store(self.project.store).put(data)
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        facts = {"root": manifest.root(samples), "size": len(samples), "time": now}
        subject = {dataset: self._manifests.put(data)}
        statement = Statement("approval", subject, {**facts, "reason": reason, **made_with})
        self._save(self.log.append(statement, curator))
        return self.approvals[-1]

    def writable(self) -> bool:
        return self.log.head is None or self.log.head.keyid in self.keyring.public_keys()

    def export(self) -> bytes:
        """The log, first brought up to date with the keyring if this is the curator's."""
        if not self.approvals:
            raise InputError(f"{self.project.root} has no approvals. Run the workflow there first.")
        if self.writable():
            self.pipeline()
            listed = self.log.keys()
            if news := [key for key in self.keyring.public_keys().values() if key not in listed]:
                subjects = {f"{key.role} key {key.id[:16]}": key.id for key in news}
                statement = Statement("keys", subjects, {"keys": [key.to_json() for key in news]})
                self._save(self.log.append(statement, self.keyring.signer(CURATOR)))
        return self.log.dump()

    def take(self, data: bytes, curators: Keys, name: str) -> int:
        """Import a log that extends this one, and say how many approvals are new."""
        known = by_id([*self.keys.values(), *curators.values()])
        if not any(key.role == CURATOR for key in known.values()):
            raise InputError(f"To import {name}, give the curator's public key with --key FILE.")
        log = Log.parse(data, known, name)
        assert log.head is not None
        log.head.open(by_id([*known.values(), *log.keys()]), CURATOR, f"The head of {name}", "head")
        self._refuse_rollback(log)
        if not log.extends(Log(self.log.entries[:1])):
            raise IntegrityError(
                f"{name} shares no approval with this project, which has its own. If it is the "
                f"right log, give yours up by moving {self.path} away, and import it again."
            )
        if not log.extends(self.log):
            fault = "is shorter than" if self.log.extends(log) else "has forked from"
            raise IntegrityError(
                f"{name} {fault} the log that this project has, so it was not imported. "
                "Ask the curator for a current `earmark log export`."
            )
        trusted = [key.to_json() for key in known.values() if key.role == CURATOR]
        self.project.remember("curators", {"keys": trusted})
        for approval in log.approvals():
            if found := Store(self.project.store).get(approval.manifest):
                self._manifests.put(found)
        before = len(self.approvals)
        self._save(log)
        return len(self.approvals) - before

    def approved_elsewhere(self) -> bool:
        """Whether the project shows signs of an approval, while its path has none."""
        signs = self._origin, self.project.results / "dataset" / "approval.json"
        return not self.approvals and any(path.exists() for path in signs)

    def _later_log(self, than: Log) -> Path | None:
        """The log of the path where this project was last used, if it goes on from `than`."""
        hint = self._origin.read_text(errors="replace").strip() if self._origin.is_file() else ""
        path = self.project.state.parent / hint / self.path.name
        if not re.fullmatch("[0-9a-f]{32}", hint) or path == self.path or not path.exists():
            return None
        lines = path.read_bytes().splitlines()[:-1]
        other = Log(tuple(Envelope.parse(line, str(path)) for line in lines))
        return (
            path if other.extends(than) and len(other.approvals()) > len(than.approvals()) else None
        )

    def _refuse_rollback(self, log: Log) -> None:
        if log.entries and (path := self._later_log(log)):
            raise IntegrityError(
                f"This project was last used at another path, where it got later approvals. Take "
                f"them with `earmark log import {path}` or, to disown them, delete {self._origin}."
            )

    def follow_move(self) -> bool:
        """Give a moved or copied project the approvals that it had, and say whether it got any.

        The project's own hint is no proof, so this is only as safe as approval on first use.
        """
        if self.approvals or (path := self._later_log(self.log)) is None:
            return False
        earlier = path.parent
        notes = shutil.ignore_patterns("last-run.json", "seen.json", self.path.name)
        shutil.copytree(earlier, self.project.state, ignore=notes, dirs_exist_ok=True)
        files.write(self.path, path.read_bytes())
        self._load()
        self.leave_hint()
        return True

    def leave_hint(self) -> None:
        files.write(self._origin, f"{self.project.state.name}\n".encode())

    def _save(self, log: Log) -> None:
        files.write(self.path, log.dump())
        self._load()
        self.leave_hint()
