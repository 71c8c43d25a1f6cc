"""The approval log: signed entries, one a line, then a signed head with their RFC 6962 root.

Reading checks, in this order, that the head is signed by a curator key known beforehand, that the
head's size and root are those of the entries, and that each entry is signed by a curator key and
stands at its own index. Revoking a key voids its approvals but leaves the log readable.
"""

from dataclasses import dataclass, field, replace
from typing import Any

from earmark import files
from earmark.errors import IntegrityError
from earmark.trust import merkle
from earmark.trust.envelope import Envelope, Statement
from earmark.trust.keys import CURATOR, Keys, PublicKey, Signer, by_id


@dataclass(frozen=True)
class Approval:
    """The curator's word that a dataset has this root."""

    envelope: Envelope = field(repr=False)
    dataset: str
    manifest: str
    index: int
    root: str
    size: int
    time: str
    reason: str
    settings: dict[str, Any]
    code: str
    probe: str

    @classmethod
    def of(cls, envelope: Envelope, statement: Statement) -> "Approval":
        ((dataset, manifest),) = statement.subjects.items()
        names = ("index", "root", "size", "time", "reason", "settings", "code", "probe")
        return cls(envelope, dataset, manifest, *(statement.predicate[name] for name in names))

    @property
    def id(self) -> str:
        return files.sha256(self.envelope.payload)


@dataclass(frozen=True)
class Log:
    entries: tuple[Envelope, ...] = ()
    head: Envelope | None = None

    @classmethod
    def parse(cls, data: bytes, known: Keys, name: str) -> "Log":
        lines = [line for line in data.splitlines() if line.strip()] or [b""]
        *entries, head = (Envelope.parse(x, f"{name}, line {n},") for n, x in enumerate(lines, 1))
        log = cls(tuple(entries), head)
        if head.claim(f"The last line of {name}", "head", "approval", "keys").kind != "head":
            raise IntegrityError(f"{name} has been shortened: it does not end with a signed head.")
        signed = head.open(_unrevoked(known), CURATOR, f"The head of {name}", "head")
        if signed != log._head():
            raise IntegrityError(
                f"{name} has been shortened or altered: its {len(entries)} entries are not the "
                f"{signed.predicate['size']} that its head signs."
            )
        signers = _unrevoked(by_id([*known.values(), *log.keys()]))
        for index, entry in enumerate(entries):
            statement = entry.open(signers, CURATOR, f"Entry {index} of {name}", "approval", "keys")
            if statement.predicate["index"] != index:
                raise IntegrityError(f"Entry {index} of {name} was signed for another place.")
        return log

    def dump(self) -> bytes:
        return b"".join(each.dump() for each in (*self.entries, self.head) if each)

    def append(self, statement: Statement, curator: Signer) -> "Log":
        numbered = replace(statement, predicate={**statement.predicate, "index": len(self.entries)})
        grown = Log((*self.entries, Envelope.seal(numbered, curator)))
        return replace(grown, head=Envelope.seal(grown._head(), curator))

    def extends(self, earlier: "Log") -> bool:
        shared = self.entries[: len(earlier.entries)]
        return [each.payload for each in shared] == [each.payload for each in earlier.entries]

    def approvals(self) -> list[Approval]:
        return [Approval.of(*found) for found in self._of_kind("approval")]

    def keys(self) -> list[PublicKey]:
        """The keys that the curator vouches for or has revoked, for those who have no keyring."""
        listed = (key for _, found in self._of_kind("keys") for key in found.predicate["keys"])
        return list(by_id(map(PublicKey.from_json, listed)).values())

    def _of_kind(self, kind: str) -> list[tuple[Envelope, Statement]]:
        claims = ((each, each.claim("A log entry", "approval", "keys")) for each in self.entries)
        return [(entry, statement) for entry, statement in claims if statement.kind == kind]

    def _head(self) -> Statement:
        root = merkle.root(entry.payload for entry in self.entries)
        return Statement("head", {"log": root}, {"size": len(self.entries)})


def _unrevoked(keys: Keys) -> Keys:
    return {keyid: replace(key, revoked=False) for keyid, key in keys.items()}
