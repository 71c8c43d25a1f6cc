"""Every decision about a project's log of signed entries. Nothing here touches a file.

A log is accepted only if, in this order:

1. it begins with the entries that the pin names, by their number and their root;
2. each entry names the one before it, so that it has one place in one project;
3. each entry is signed by a quorum of the curators that the entries before it left in force;
4. a change of curators is also signed by a quorum of the new ones, as a new root is in TUF
   (section 5.3.4), so that no change can lock everyone out;
5. where the pin ends, the curators are those that it lists;
6. it begins with the longest log that this machine has seen.

Release 0.1's entries have one signer and name no predecessor, so only those within the pin count.
Revoking a key voids what rests on it, but leaves the log readable.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from earmark.errors import IntegrityError, SignatureError
from earmark.trust import merkle
from earmark.trust.curators import Curators
from earmark.trust.entries import KINDS, Approval, Entry
from earmark.trust.envelope import MALFORMED, Envelope, Statement
from earmark.trust.keys import PIPELINE, PublicKey, by_id
from earmark.trust.pin import CONFLICT, TWO_BRANCHES, Pin

NOBODY = Curators({})


class LogTooShortError(IntegrityError):
    """A log lacks entries that are known to exist."""


class LogForkedError(IntegrityError):
    """A log has other entries than those that are known to exist."""


def split(data: bytes, name: str) -> tuple[list[Envelope], Envelope | None]:
    """A file's entries, unchecked, and the signed head with which release 0.1 ended it."""
    if CONFLICT.search(data):
        raise IntegrityError(f"{name} has git's conflict markers. {TWO_BRANCHES}")
    lines = enumerate(data.splitlines(), 1)
    found = [Envelope.parse(line, f"{name}, line {n},") for n, line in lines if line.strip()]
    if found and found[-1].claim(f"The last line of {name}", *KINDS, "head").kind == "head":
        return found[:-1], found[-1]
    return found, None


def root(envelopes: Sequence[Envelope]) -> str:
    """The RFC 6962 root of the entries' payloads."""
    return merkle.root(each.payload for each in envelopes)


def _count_unchained(envelopes: Sequence[Envelope], name: str) -> int:
    """How many entries at the start are release 0.1's."""
    claims = (each.claim(f"An entry of {name}", *KINDS) for each in envelopes)
    return next((at for at, c in enumerate(claims) if "previous" in c.predicate), len(envelopes))


def project_of(envelopes: Sequence[Envelope], name: str) -> str:
    """A project's id: that of its first entry, or the root of all that release 0.1 wrote.

    Copies of one project could go their own ways in that release, and stay apart.
    """
    old = _count_unchained(envelopes, name)
    return root(envelopes[:old]) if old else envelopes[0].id


def require_extension(log: Sequence[Envelope], known: Sequence[Envelope], name: str) -> None:
    """Check 6: raise unless `log` begins with all of `known`."""
    if any(ours.payload != theirs.payload for ours, theirs in zip(log, known, strict=False)):
        raise LogForkedError(f"{name} has forked from")
    if len(log) < len(known):
        raise LogTooShortError(f"{name} is shorter than")


@dataclass
class Log:
    entries: list[Entry] = field(default_factory=list)
    curators: Curators = NOBODY  # those in force
    head: Envelope | None = None  # kept while every entry is release 0.1's, for others to import

    @classmethod
    def parse(cls, data: bytes, pin: Pin, name: str) -> "Log":
        """Checks 1 to 5."""
        envelopes, head = split(data, name)
        if len(envelopes) < pin.size:
            raise LogTooShortError(
                f"{name} has been shortened: it lacks entries that the pin names."
            )
        pinned = envelopes[: pin.size]
        if root(pinned) != pin.root or project_of(pinned, name) != pin.project:
            raise LogForkedError(
                f"{name} has forked or been altered: it is not the log in the pin."
            )
        log = cls.replay(pinned, name, pin.curators)
        if log.curators != pin.curators:
            raise IntegrityError(
                f"The pin lists other curators, or another quorum, than {name} does. Only the "
                "signed log changes those. Restore the pin from git."
            )
        for envelope in envelopes[pin.size :]:
            log.append(envelope, name)
        log.head = head if len(envelopes) == pin.size and not log.is_chained else None
        return log

    @classmethod
    def replay(
        cls, envelopes: Sequence[Envelope], name: str, otherwise: Curators = NOBODY
    ) -> "Log":
        """The log of entries that are trusted by their hash. The first to list curators gives the
        first ones. If none does, as in release 0.1, they are `otherwise`."""
        claims = [each.claim(f"An entry of {name}", *KINDS) for each in envelopes]
        old = _count_unchained(envelopes, name)
        try:
            log = cls([], Curators.from_json(claims[old].predicate) if claims[old:] else otherwise)
        except MALFORMED:
            raise IntegrityError(f"{name} does not begin by naming its curators.") from None
        # Release 0.1 had one curator, whichever key they used.
        alone = Curators(
            {k.id[:16]: k for k in (*log.curators.keys.values(), *log.curators.earlier)}
        )
        for envelope, claim in zip(envelopes[:old], claims, strict=False):
            entry = Entry(envelope, claim, tuple(envelope.signatures_by(alone.keys)), alone)
            if not entry.signers or claim.predicate.get("index") != len(log.entries):
                raise SignatureError(f"Entry {len(log.entries)} of {name} is not its curator's.")
            log.entries.append(_well_formed(entry, name))
        for envelope in envelopes[old:]:
            log.append(envelope, name)
        return log

    def examine(self, envelope: Envelope, name: str) -> Entry:
        """Check 2, and what can be checked before enough curators have signed."""
        statement = envelope.claim(f"Entry {len(self.entries)} of {name}", *KINDS[:-1])
        if statement.predicate.get("previous") != self.tip:
            raise LogForkedError(
                f"Entry {len(self.entries)} of {name} was signed for another place. {TWO_BRANCHES}"
            )
        entry = _well_formed(Entry(envelope, statement, (), self.curators), name)
        if fault := self._broken_rule(entry):
            raise IntegrityError(f"Entry {len(self.entries)} of {name} {fault}.")
        signers = tuple(envelope.signatures_by(self.curators.keys | entry.after.keys))
        return Entry(envelope, statement, signers, self.curators)

    def _broken_rule(self, entry: Entry) -> str | None:
        if not self.is_chained and entry.kind != "curators":
            return "comes before the curators are named"
        if entry.kind == "approval" and entry.approval.index != self.next_approval:
            return "has the number of another approval"
        if entry.kind == "approval" and not entry.approval.covers_groups:
            return "is an approval that leaves groups out"
        if not entry.after.revoked >= self.curators.revoked:
            return "takes back a revocation"
        if self.is_chained and entry.after.earlier != self.curators.earlier:
            return "changes who signed the oldest entries"
        return None

    def append(self, envelope: Envelope, name: str) -> None:
        """Add an entry that passes checks 2 to 4."""
        entry = self.examine(envelope, name)
        if entry.lacking:
            signed = ", ".join(self.curators.names(entry.signers)) or "no curator"
            raise SignatureError(
                f"Entry {len(self.entries)} of {name} is signed by {signed}, which is not a "
                "quorum. Restore the log from git."
            )
        self.entries.append(entry)
        self.curators, self.head = entry.after, None

    def draft(self, kind: str, subjects: dict[str, str], facts: dict[str, Any]) -> Statement:
        """The statement that would come next."""
        if kind == "approval":
            facts = {**facts, "index": self.next_approval}
        return Statement(kind, subjects, {**facts, "previous": self.tip}, 1 + (kind == "approval"))

    @property
    def envelopes(self) -> list[Envelope]:
        return [entry.envelope for entry in self.entries]

    @property
    def is_chained(self) -> bool:
        """False while the log is empty, or has only release 0.1's entries."""
        return bool(self.entries) and "previous" in self.entries[-1].statement.predicate

    @property
    def tip(self) -> str:
        """What the next entry must name as `previous`."""
        if self.is_chained:
            return self.entries[-1].envelope.id
        return root(self.envelopes) if self.entries else ""

    @property
    def next_approval(self) -> int:
        last = next((each for each in reversed(self.entries) if each.kind == "approval"), None)
        return last.approval.index + 1 if last else 0

    def approvals(self) -> list[Approval]:
        """Every approval, the oldest first."""
        return [entry.approval for entry in self.entries if entry.kind == "approval"]

    def pin(self) -> Pin:
        """The pin that accepts this log and its extensions."""
        envelopes = self.envelopes
        return Pin(project_of(envelopes, "the log"), len(envelopes), root(envelopes), self.curators)

    def added_by(self, revoked: frozenset[str]) -> frozenset[str]:
        """The keys of those who became curators on the word of these keys, or of each other."""
        found = frozenset[str]()
        for entry in self.entries:
            if entry.kind == "curators" and not entry.stands(revoked | found):
                before, after = entry.before, entry.after.by_name
                new = (key for name, key in after.items() if name not in before.by_name)
                heirs = (after[name] for name in before.names(found) if name in after)
                found |= {key.id for key in new if key.id not in before.keys}.union(
                    k.id for k in heirs
                )
        return found

    def dump(self) -> bytes:
        """The log's file."""
        return b"".join(each.dump() for each in (*self.envelopes, self.head) if each)

    def keys(self, revoked: frozenset[str]) -> dict[str, PublicKey]:
        """Every key that the log names, marked where it is no longer good."""
        found = by_id(self.curators.earlier) | self.curators.keys
        vouched: set[str] = set()
        for entry in self.entries:
            listed = by_id(key for key in entry.listed_keys if key.role == PIPELINE)
            found = listed | entry.before.keys | found
            vouched |= listed.keys() if entry.stands(revoked) else set()
        return {
            keyid: PublicKey(
                key.role, key.raw, keyid in revoked, key.role == PIPELINE and keyid not in vouched
            )
            for keyid, key in found.items()
        }


def _well_formed(entry: Entry, name: str) -> Entry:
    try:
        entry.describe()
    except MALFORMED:
        raise IntegrityError(f"{name} has a signed {entry.kind} entry that is not whole.") from None
    return entry
