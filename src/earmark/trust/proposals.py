"""Adding to the log. An entry waits in approvals/pending/ until a quorum of curators has signed."""

import getpass
import re
import secrets
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from earmark import files
from earmark.errors import InputError, IntegrityError, nearest
from earmark.trust import manifest
from earmark.trust.curators import NAME, Curators
from earmark.trust.entries import VERDICTS, Entry, Screened
from earmark.trust.envelope import Envelope, Signature, Statement
from earmark.trust.keys import CURATOR, PIPELINE, PublicKey, Signer
from earmark.trust.ledger import Ledger
from earmark.trust.log import Log
from earmark.trust.manifest import Sample
from earmark.trust.store import Store

_NEW = "the new log"
# Curators who differ only in these are signing the same entry.
_FREE = "time", "reason", "screening"


def pending(ledger: Ledger) -> list[Entry]:
    """The entries that could come next and that a curator has signed, the nearest to done first.

    Anyone can write the folder, so any other file there is passed over.
    """
    signatures: dict[bytes, list[Signature]] = defaultdict(list)
    for path in sorted(ledger.files.pending.glob("*.json")):
        with suppress(IntegrityError, OSError):
            envelope = Envelope.parse(path.read_bytes(), str(path))
            signatures[envelope.payload] += envelope.signatures
    found = []
    for payload, signed in signatures.items():
        with suppress(IntegrityError):
            found.append(ledger.log.examine(Envelope(payload, tuple(signed)), "approvals/pending"))
    begun = (entry for entry in found if entry.before.names(entry.signers))
    return sorted(begun, key=lambda entry: (entry.lacking, entry.envelope.id))


def waiting_for(ledger: Ledger, statement: Statement) -> Entry | None:
    """The pending entry that says the same as the statement, if there is one.

    Nobody joins an approval that records a more reassuring verdict than their own screening gave.
    """

    def gist(each: Statement) -> Statement:
        return replace(each, predicate={k: v for k, v in each.predicate.items() if k not in _FREE})

    def alarm(each: Statement, unscreened: int) -> int:
        screening = each.predicate.get("screening") if each.kind == "approval" else None
        return VERDICTS.index(screening["verdict"]) if screening else unscreened

    same = (each for each in pending(ledger) if gist(each.statement) == gist(statement))
    fair = [each for each in same if alarm(each.statement, len(VERDICTS)) >= alarm(statement, 0)]
    return max(fair, key=lambda each: (-each.lacking, alarm(each.statement, -1)), default=None)


def own_secrets(ledger: Ledger) -> list[Signer]:
    """This machine's curator secrets, the current one first."""
    return [*filter(None, [ledger.keyring.current(CURATOR)]), *ledger.keyring.retired()]


def _sign(ledger: Ledger, log: Log, envelope: Envelope) -> Entry:
    """The entry, signed also with each secret here that counts for it."""
    entry = log.examine(envelope, _NEW)
    counting = entry.before.keys | entry.after.keys
    # A revoked key may still hand over to its successor.
    usable = counting.keys() if entry.kind == "curators" else counting.keys() - ledger.revoked
    held = own_secrets(ledger)
    for signer in held:
        signer.sign(b"")  # A damaged key must be named as that, and not as a stranger's.
    if not (signers := [each for each in held if each.key.id in usable]):
        raise InputError(
            f"Only this project's curators can sign ({', '.join(sorted(log.curators.by_name))}), "
            f"and {ledger.keyring.folder} has none of their secrets. Ask one of them to do this, "
            "or to add you with `earmark curators add`. For a lost secret, see docs/teams.md."
        )
    valid = Envelope(envelope.payload, tuple(envelope.signatures_by(counting).values()))
    signed = valid.signed_by(each for each in signers if each.key.id not in entry.signers)
    return log.examine(signed, _NEW)


def _draft(log: Log, kind: str, subjects: dict[str, str], facts: dict[str, Any]) -> Statement:
    return log.draft(kind, subjects, {**facts, "time": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"})


def _add(
    ledger: Ledger, log: Log, kind: str, subjects: dict[str, str], facts: dict[str, Any]
) -> None:
    """Append, in memory, an entry that this machine's secret is enough for."""
    log.append(_sign(ledger, log, Envelope.seal(_draft(log, kind, subjects, facts))).envelope, _NEW)


def _curators_entry(curators: Curators) -> tuple[str, dict[str, str], dict[str, Any]]:
    return "curators", {name: key.id for name, key in curators.by_name.items()}, curators.to_json()


def _vouch_entry(keys: Sequence[PublicKey]) -> tuple[str, dict[str, str], dict[str, Any]]:
    subjects = {f"pipeline key {key.id[:16]}": key.id for key in keys}
    return "vouch", subjects, {"keys": [key.text for key in keys]}


def _new_log(ledger: Ledger) -> Log:
    """A log whose one curator is this machine's, and which vouches for its pipeline keys."""
    if ledger.files.path.exists():
        raise IntegrityError(f"{ledger.why_not_new()} To start anew, move approvals/ away.")
    name = CURATOR
    with suppress(KeyError, OSError):
        name = user if re.fullmatch(NAME, user := getpass.getuser()) else name
    log = Log([], Curators({name: ledger.keyring.signer(CURATOR).key}))
    kind, subjects, facts = _curators_entry(log.curators)
    _add(ledger, log, kind, subjects, {**facts, "nonce": secrets.token_hex(16)})
    _add(ledger, log, *_vouch_entry(_unlisted_pipeline_keys(ledger, log)))
    return log


def _unlisted_pipeline_keys(ledger: Ledger, log: Log) -> list[PublicKey]:
    ledger.pipeline()
    own, listed = ledger.keyring.public_keys().values(), log.keys(frozenset())
    return [key for key in own if key.role == PIPELINE and key.good and key.id not in listed]


@contextmanager
def _writing(ledger: Ledger) -> Iterator[Log]:
    """A copy of the log to add to, if nobody has added to it since the caller read it."""
    shown = ledger.log.tip
    with ledger.files.locked():
        ledger.reload()
        if ledger.log.tip != shown:
            raise InputError(
                "Another entry reached the log meanwhile, so nothing was signed. "
                "See `earmark log`, and try again."
            )
        log = (
            replace(ledger.log, entries=list(ledger.log.entries))
            if ledger.pin
            else _new_log(ledger)
        )
        if not log.is_chained:
            _add(ledger, log, *_curators_entry(log.curators))
        yield log
    ledger.reload()


def _save(ledger: Ledger, log: Log, entry: Entry) -> Entry:
    """Write the entry to the log if it has its quorum, and otherwise among the pending ones."""
    if not entry.lacking:
        log.append(entry.envelope, _NEW)
    if log.tip != ledger.log.tip:
        ledger.lapsed += [each for each in pending(ledger) if each.envelope.id != entry.envelope.id]
        ledger.files.write(log)
        for lapsed in ledger.files.pending.glob("*.json"):
            lapsed.unlink()
    if entry.lacking:
        # One file for each signature, so that curators who sign side by side get no conflict.
        for signature in entry.envelope.signatures:
            path = ledger.files.pending / f"{entry.envelope.id[:16]}-{signature.keyid[:16]}.json"
            files.write(path, Envelope(entry.envelope.payload, (signature,)).dump())
    return entry


def _signed(
    ledger: Ledger, log: Log, kind: str, subjects: dict[str, str], facts: dict[str, Any]
) -> Entry:
    statement = _draft(log, kind, subjects, facts)
    waiting = waiting_for(ledger, statement)
    return _sign(ledger, log, waiting.envelope if waiting else Envelope.seal(statement))


def _propose(ledger: Ledger, kind: str, subjects: dict[str, str], facts: dict[str, Any]) -> Entry:
    if not ledger.pin:
        ledger.in_force("")  # That raises, and says why there is no log.
    with _writing(ledger) as log:
        return _save(ledger, log, _signed(ledger, log, kind, subjects, facts))


def approve(
    ledger: Ledger,
    dataset: str,
    samples: Sequence[Sample],
    reason: str,
    made_with: dict[str, Any],
    screened: Screened | None = None,
) -> Entry:
    """Sign an approval of exactly `samples`. `made_with` has `settings`, `code` and `probe`.

    In a project with no pin this starts the log. The entry's `lacking` is 0 if it is in force.
    """
    data = manifest.dump(samples)
    facts = {"root": manifest.root(samples), "size": len(samples), "reason": reason, **made_with}
    facts |= {"screening": screened._asdict()} if screened else {}
    with _writing(ledger) as log:
        entry = _signed(ledger, log, "approval", {dataset: files.sha256(data)}, facts)
        Store(ledger.project.store).put(data)
        return _save(ledger, log, entry)


def change_curators(ledger: Ledger, curators: Curators) -> Entry:
    """Sign a change of the curators, the quorum or the revoked keys."""
    if ledger.pin and (fault := curators.fault()):
        raise InputError(f"Nothing was signed, because {fault}.")
    return _propose(ledger, *_curators_entry(curators))


def vouch(ledger: Ledger, keys: Sequence[PublicKey]) -> Entry:
    """Sign that results made with these pipeline keys may be trusted."""
    for key in keys:
        known = ledger.keys.get(key.id, key)
        if known.role != PIPELINE or known.revoked:
            what = "is revoked" if known.revoked else "is a curator's"
            raise InputError(f"Key {key.id[:16]} {what}. Ask for `earmark keys export pipeline`.")
    return _propose(ledger, *_vouch_entry(keys))


def retire(ledger: Ledger, dataset: str) -> Entry:
    """Sign that the dataset is no longer in use, so that it is neither trained on nor verified."""
    latest = ledger.latest(dataset)
    if latest is None or dataset not in ledger.datasets():
        raise InputError(
            f"'{dataset}' is no approved dataset. {nearest(dataset, ledger.datasets())}"
        )
    return _propose(ledger, "retire", {dataset: latest.manifest}, {})


def countersign(ledger: Ledger, entry: Entry) -> Entry:
    """Add this machine's signature to a pending entry."""
    with _writing(ledger) as log:
        return _save(ledger, log, _sign(ledger, log, entry.envelope))


def _withdraw_handover(ledger: Ledger, after: Curators, mine: set[str]) -> None:
    """One's own pending rotation must not be signed in place of the revocation that followed it."""
    for rival in pending(ledger):
        lesser = rival.after.by_name == after.by_name and rival.after.revoked < after.revoked
        if rival.kind == "curators" and lesser and mine >= set(rival.signers):
            for path in ledger.files.pending.glob(f"{rival.envelope.id[:16]}-*.json"):
                path.unlink()


def announce_keys(ledger: Ledger, keep: Collection[str] = ()) -> list[Entry]:
    """Bring the log up to date with this machine's rotations and revocations, if it is a curator's.

    Where one curator can act alone, those who were added by a revoked key are revoked with it,
    except the names in `keep`. A pipeline key that the log has named is not vouched for again.
    """
    before, held, made = ledger.log.curators, own_secrets(ledger), []
    if not any(each.key.id in before.keys for each in held):
        return []
    mine, revoked = {each.key.id for each in held}, before.revoked | ledger.unannounced()
    if before.quorum == 1:
        kept = mine.union(key.id for name, key in before.by_name.items() if name in keep)
        revoked |= ledger.log.added_by(revoked) - ledger.log.added_by(before.revoked) - kept
    by_name = {
        name: held[0].key if key.id in mine else key
        for name, key in before.by_name.items()
        if key.id in mine or key.id not in revoked
    }
    after = replace(before, by_name=by_name, revoked=revoked)
    if after != before:
        _withdraw_handover(ledger, after, mine)
        made.append(change_curators(ledger, after))
    # Only one of two pending entries can come next, so the keys wait for the handover.
    if not any(each.lacking for each in made) and (
        keys := _unlisted_pipeline_keys(ledger, ledger.log)
    ):
        made.append(vouch(ledger, keys))
    return made
