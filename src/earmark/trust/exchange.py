"""Logs from elsewhere: imported files, other branches, and this machine's own copy."""

import secrets

from earmark import permissions
from earmark.errors import InputError, IntegrityError, SignatureError
from earmark.project import Project
from earmark.trust import log as logs
from earmark.trust import migration
from earmark.trust.entries import KINDS
from earmark.trust.envelope import Envelope
from earmark.trust.keys import CURATOR, Keys, by_id
from earmark.trust.ledger import Ledger
from earmark.trust.log import Log
from earmark.trust.logfiles import LOG, LogFiles
from earmark.trust.pin import CONFLICT, Pin


def _endorsed(data: bytes, keys: Keys, name: str) -> Log:
    """The log in `data`, if one of these curator keys has signed in it and is still good."""
    envelopes, head = logs.split(data, name)
    if not any(key.role == CURATOR for key in keys.values()):
        raise InputError(f"To import {name}, give a curator's public key with --key FILE.")
    if head or not any("previous" in each.claim(name, *KINDS).predicate for each in envelopes):
        log = migration.read_old_log(data, keys, name)
        signers = set(log.curators.keys)
    else:
        # An entry's signature covers all before it, and the rules cover all after it. But the
        # entries of release 0.1 say nothing of what follows them.
        log = Log.replay(envelopes, name)
        chained = (each for each in log.entries if "previous" in each.statement.predicate)
        signers = {keyid for entry in chained for keyid in entry.signers}
    good = {key.id for key in keys.values() if key.role == CURATOR and key.good}
    if not signers & good - log.curators.revoked:
        raise SignatureError(
            f"{name} is signed only by a revoked key or an unknown key. Ask a curator for the "
            "output of `earmark keys export`, and give it with --key."
        )
    return log


def import_log(ledger: Ledger, data: bytes, given: Keys, name: str) -> int:
    """Take a log that extends this project's, and say how many approvals are new.

    `given` keys count only until the project's own log names its curators.
    """
    with ledger.files.locked():
        ledger.reload()
        envelopes, _ = logs.split(data, name)
        seen = ledger.files.remembered(logs.project_of(envelopes, name)) if envelopes else []
        if ledger.pin and envelopes and envelopes[0].id != ledger.log.envelopes[0].id:
            raise IntegrityError(
                f"{name} is another project's log. If it is the right one, move approvals/ and "
                "config/pin.json away, and import it again."
            )
        try:
            logs.require_extension(envelopes, max(seen, ledger.log.envelopes, key=len), name)
        except IntegrityError as error:
            raise type(error)(
                f"{error} the log that this machine has, so it was not imported. Ask a curator "
                "for a current `earmark log export`."
            ) from None
        if ledger.log.is_chained:
            log = Log.parse(data, ledger.log.pin(), name)
        else:
            log = _endorsed(data, by_id([*ledger.keys.values(), *given.values()]), name)
        if ledger.pin and len(log.entries) == len(ledger.log.entries):
            log = ledger.log
        before = len(ledger.approvals)
        ledger.files.write(log)
        ledger.reload()
    return len(ledger.approvals) - before


def _own_log(files: LogFiles) -> tuple[Pin, Log]:
    """The project's log, checked against its pin but not against this machine's memory."""
    if (pin := files.pin()) is None:
        raise IntegrityError(f"{files.shown(files.project.pin)} is missing. Restore it from git.")
    return pin, Log.parse(files.read(), pin, files.shown(files.path))


def check_against(project: Project, base: Pin) -> Log:
    """The project's log, if it rightly extends the one in `base`, and its own pin does too."""
    files = LogFiles(project)
    log = Log.parse(files.read(), base, files.shown(files.path))
    if _own_log(files)[0].size < base.size:
        raise IntegrityError("This pin accepts a shorter log than the base's. Merge the base.")
    return log


def restore(project: Project) -> Log:
    """Put back the longest log that this machine has seen of the project, with its pin."""
    files = LogFiles(project)
    with files.locked():
        pin = None
        if (
            not project.demo
            and project.pin.exists()
            and not CONFLICT.search(project.pin.read_bytes())
        ):
            pin = files.pin()
        which = pin.project if pin else files.last_here()[0]
        seen = files.remembered(which) if which else []
        if pin and len(seen) < pin.size:
            raise InputError(
                "The pin names a longer log than this machine has seen. Restore it from git."
            )
        if files.read() and which:
            _set_aside(files, which, files.read(), unless_in=seen)
        if (log := files.restore(which)) is None:
            raise InputError(f"{project.home} has no copy of this project's log. Use git's.")
    return log


def given_up_by_adopting(project: Project) -> list[str]:
    """In words, the entries that this machine has seen and that the project's log lacks."""
    files = LogFiles(project)
    pin, log = _own_log(files)
    folder = files.memory(pin.project)
    if not (folder / LOG).exists():
        return []
    seen = Log.replay(files.remembered(pin.project), str(folder / LOG), pin.curators)
    kept = {each.id for each in log.envelopes}
    return [each.describe() for each in seen.entries if each.envelope.id not in kept]


def adopt(project: Project) -> None:
    """Make the project's log the one that this machine remembers. The other is kept beside it."""
    files = LogFiles(project)
    with files.locked():
        pin, log = _own_log(files)
        if (path := files.memory(pin.project) / LOG).exists():
            _set_aside(files, pin.project, path.read_bytes(), unless_in=log.envelopes)
        files.remember(log)


def _set_aside(files: LogFiles, project: str, data: bytes, unless_in: list[Envelope]) -> None:
    """No approval is lost: a log that is about to be replaced stays in EARMARK_HOME."""
    if not set(data.splitlines(True)) <= {each.dump() for each in unless_in}:
        path = files.memory(project) / f"given-up-{secrets.token_hex(4)}.jsonl"
        permissions.write_private(path, data)
