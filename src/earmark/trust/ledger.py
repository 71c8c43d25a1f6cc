"""A project's approvals and keys, as its pin, its log and this machine's memory leave them."""

from contextlib import suppress
from dataclasses import replace

from earmark.errors import DigestError, IntegrityError
from earmark.project import Project
from earmark.trust import log as logs
from earmark.trust import manifest, migration
from earmark.trust.entries import Approval, Entry
from earmark.trust.keys import PIPELINE, Keyring, Signer
from earmark.trust.log import Log, LogForkedError, LogTooShortError
from earmark.trust.logfiles import LogFiles
from earmark.trust.manifest import Sample
from earmark.trust.pin import Pin

_SHORTER = (
    "the log that this machine has seen. After checking out an old commit, go back to the newest, "
    "or bring its approvals here with `earmark log restore`. To look at the old commit as it was, "
    "use another EARMARK_HOME. If this is a copy that is to be a project of its own, move "
    "approvals/ and config/pin.json away, and run `earmark approve`."
)
_FORKED = (
    "the log that this machine has seen, as happens when two branches have both approved. If this "
    "is the branch to keep, run `earmark log adopt`. Otherwise run `earmark log restore`. Then "
    "approve the data again."
)


class Ledger:
    """Making one checks the log. A project with no pin has an empty one."""

    def __init__(self, project: Project) -> None:
        self.project, self.keyring, self.files = project, Keyring(project.home), LogFiles(project)
        self.lapsed: list[
            Entry
        ] = []  # pending entries that this ledger's own writes have overtaken
        self.reload()

    def reload(self) -> None:
        """Read the pin, the log and the keys again, and check them."""
        self.pin = self._pin()
        self.log = self._checked_log(self.pin) if self.pin else Log()
        own = self.keyring.public_keys()
        self.revoked = self.log.curators.revoked.union(k.id for k in own.values() if k.revoked)
        self.keys = self.log.keys(self.revoked)
        for key in own.values():  # One's own pipeline keys need nobody's word.
            self.keys[key.id] = replace(key, revoked=key.id in self.revoked)
        self.approvals = self.log.approvals()

    def _pin(self) -> Pin | None:
        """The pin, once an upgrade or a write that was cut short has been seen through."""

        def unfinished() -> bool:
            last, written = self.files.last_here()
            # The demo's files are ignored by git, so `git clean` must not cost it its approval.
            return not written or bool(self.project.demo and last and not self.project.pin.exists())

        if unfinished() or migration.is_due(self.project):
            with self.files.locked():
                if unfinished():
                    self.files.finish_writing()
                if migration.is_due(self.project):
                    migration.migrate(self.files, self.keyring)
        return self.files.pin()

    def _checked_log(self, pin: Pin) -> Log:
        name = self.files.shown(self.files.path)
        seen = self.files.remembered(pin.project)
        try:
            log = Log.parse(self.files.read(), pin, name)
        except (LogTooShortError, LogForkedError) as error:
            raise type(error)(
                f"{error} Restore it from git, or with `earmark log restore`."
            ) from None
        if [each.id for each in seen] != [each.id for each in log.envelopes]:
            with self.files.locked():  # Another command may be between its two writes.
                log = Log.parse(self.files.read(), pin, name)
                self._require_longest(log, pin, name)
                with suppress(OSError):  # A read-only home can still verify.
                    self.files.remember(log)
        last = self.files.last_here()[0]
        if self.project.demo and last not in ("", pin.project):
            raise IntegrityError(f"{name} is not this demo's log. Run `earmark log restore`.")
        if last != pin.project:
            with suppress(OSError):
                self.files.note_project(pin.project)
        return log

    def _require_longest(self, log: Log, pin: Pin, name: str) -> None:
        try:
            logs.require_extension(log.envelopes, self.files.remembered(pin.project), name)
        except LogTooShortError as error:
            raise LogTooShortError(f"{error} {_SHORTER}") from None
        except LogForkedError as error:
            raise LogForkedError(f"{error} {_FORKED}") from None

    def pipeline(self) -> Signer:
        """This machine's pipeline key, which is made if there has never been one."""
        signer = self.keyring.signer(PIPELINE)
        if signer.key.id in self.revoked:
            raise IntegrityError(
                f"This machine's pipeline key, {signer.key.id[:16]}, is revoked in this project. "
                "Make a new one with `earmark keys rotate pipeline`."
            )
        self.keys[signer.key.id] = signer.key
        return signer

    def history(self, dataset: str) -> list[Approval]:
        """The dataset's approvals, the oldest first."""
        return [approval for approval in self.approvals if approval.dataset == dataset]

    def latest(self, dataset: str) -> Approval | None:
        """The dataset's last approval, even if its key is revoked or the dataset retired."""
        return next(reversed(self.history(dataset)), None)

    def datasets(self) -> list[str]:
        """The datasets that are approved and have not been retired since."""
        named = (each for each in self.log.entries if each.kind in ("approval", "retire"))
        last = {name: entry.kind for entry in named for name in entry.statement.subjects}
        return [name for name, kind in last.items() if kind == "approval"]

    def unannounced(self) -> frozenset[str]:
        """The keys of this project that are revoked on this machine, but not yet in its log."""
        return (
            frozenset(self.revoked & self.log.keys(frozenset()).keys()) - self.log.curators.revoked
        )

    def is_revoked(self, approval: Approval) -> bool:
        """Whether the approval has lost its quorum, because keys that signed it are revoked."""
        entry = next(each for each in self.log.entries if each.envelope == approval.envelope)
        return not entry.stands(self.revoked)

    def in_force(self, dataset: str) -> Approval:
        """The approval that the dataset must match. If there is none, this says what to do."""
        approval = self.latest(dataset)
        if approval is None and not self.pin:
            raise IntegrityError(self.why_not_new() or _no_project(self.project))
        if approval is None or dataset not in self.datasets():
            others = ", ".join(f"'{name}'" for name in self.datasets()) or "none"
            raise IntegrityError(
                f"Dataset '{dataset}' has no approval in force, and a project has only one first "
                f"use. Its approved datasets: {others}. Set dataset.name to one of them, or review "
                "this one with `earmark approve`."
            )
        if self.is_revoked(approval):
            raise IntegrityError(
                f"Approval {approval.index} of '{dataset}' is signed by a revoked key. "
                "Review the data and approve it again with `earmark approve`."
            )
        return approval

    def why_not_new(self) -> str | None:
        """For a folder with no pin: the sign that it has had approvals, and what to do about it."""
        project, pin = self.project, self.files.shown(self.project.pin)
        if self.files.path.exists():
            return (
                f"{self.files.shown(self.files.path)} is here, but {pin} is not, so the log cannot "
                "be trusted. Restore the pin from git, or with `earmark log restore`."
            )
        if self.files.last_here()[0]:
            return (
                f"{project.root} was approved before, but {pin} is gone. Restore it from git, or "
                "with `earmark log restore`. If this is a new project, review its data with "
                "`earmark approve`."
            )
        if migration.left_signs(project):
            return (
                f"{project.root} was approved before, but has no {pin}. Get that and approvals/ "
                "from the curator, take their log with `earmark log import`, or review the data "
                "yourself with `earmark approve`."
            )
        return None

    def samples(self, approval: Approval) -> list[Sample]:
        """The samples of an approval, from its manifest."""
        assert self.pin
        if (data := self.files.manifest(self.pin.project, approval.manifest)) is None:
            path = self.files.shown(self.files.manifest_path(approval.manifest))
            raise DigestError(
                f"{path}, the manifest of approval {approval.index}, is missing. Restore it from "
                "git, or copy it from the curator's project."
            )
        return manifest.load(data)


def _no_project(project: Project) -> str:
    return (
        f"{project.root} has no approvals. If that is not the project's folder, go there. "
        "Otherwise review the data with `earmark approve`, or take the curator's approvals with "
        "`earmark log import`."
    )
