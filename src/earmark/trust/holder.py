"""What someone outside a project may trust, given only some curators' public keys.

Anyone can write a log that is sound by its own rules, so its curators and its quorum earn it no
trust. They can only take trust away. A holder accepts a result only if, in this order:

1. the log is sound by its own rules, so that its entries form one chain;
2. enough of the holder's curators signed the result's approval, with keys that are not revoked;
3. a standing entry vouches for the pipeline key that signed the result, which is not revoked;
4. enough of the holder's curators signed an entry at or after both of those. That signature covers
   the chain before it, so no curator can add a key alone, or bring one from another project.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path
from typing import Self

from earmark.errors import InputError, IntegrityError, SignatureError
from earmark.trust import log as logs
from earmark.trust import migration
from earmark.trust.entries import Entry
from earmark.trust.keys import Keys, by_id, read_pem
from earmark.trust.log import Log


@dataclass(frozen=True)
class Holder:
    """`curators` has each one's current and earlier keys, under a name for messages."""

    curators: Mapping[str, Keys]
    quorum: int
    revoked: frozenset[str] = frozenset()

    @classmethod
    def with_key_files(cls, paths: Sequence[Path], quorum: int | None = None) -> Self:
        """Each PEM file is one curator. With no `quorum`, all of them must have signed."""
        if not paths:
            raise InputError(
                "Give each curator's public key with --key PEM. Get it from the curator, who "
                "makes it with `earmark keys export`, and not along with what it is to check."
            )
        given = [(str(path), read_pem(path)) for path in paths]
        for (first, keys), (second, others) in combinations(given, 2):
            if keys.keys() & others.keys():
                raise InputError(
                    f"{first} and {second} hold the same key, so they are one curator. "
                    "Give --key once for each curator."
                )
        if quorum is not None and not 1 <= quorum <= len(given):
            raise InputError(
                f"--quorum is {quorum}, but it must be from 1 to the number of --key files, "
                f"{len(given)}."
            )
        return cls(dict(given), quorum or len(given))

    @property
    def keys(self) -> Keys:
        """All the curators' keys, marked where they are known to be revoked."""
        given = (key for keys in self.curators.values() for key in keys.values())
        return by_id(replace(key, revoked=key.id in self.revoked) for key in given)

    def knowing(self, revoked: Collection[str]) -> Self:
        """This holder, having learnt that these keys are revoked."""
        return replace(self, revoked=self.revoked.union(revoked))

    def read_log(self, data: bytes, name: str) -> Log:
        """Check 1. A log of release 0.1 has no chain, and ends with a signed head in its place."""
        envelopes, head = logs.split(data, name)
        return (
            migration.read_old_log(data, self.keys, name) if head else Log.replay(envelopes, name)
        )

    def among(self, signers: Collection[str]) -> list[str]:
        """The curators who hold one of these keys, unless it is revoked."""
        good = set(signers) - self.revoked
        return [name for name, keys in self.curators.items() if not good.isdisjoint(keys)]

    def require_signed(self, signers: Collection[str], what: str) -> None:
        """Check 2: raise unless these keys are those of enough curators."""
        if len(signed := self.among(signers)) >= self.quorum:
            return
        if lost := sorted(self.revoked & self.keys.keys() & set(signers)):
            raise SignatureError(
                f"{what} is signed by a revoked key, {lost[0][:16]}. Ask for one that rests on a "
                "new approval."
            )
        theirs = ", ".join(keyid[:16] for keyid in signers)
        raise SignatureError(
            f"{what} is not signed by the key in {self._others(signed)}. It has the signature of "
            f"{theirs}. A curator whose key has changed can send a new `earmark keys export`."
        )

    def _others(self, signed: Collection[str]) -> str:
        """The curators who have not signed, and how many had to."""
        others = " or ".join(name for name in self.curators if name not in signed)
        count = f"{len(signed)} of the {self.quorum} curators needed"
        return others if len(self.curators) == 1 else f"{others} ({count})"

    def approval(self, log: Log, approval_id: str | None, name: str) -> Entry:
        """Check 2, on the approval with this id in the log `name`."""
        for entry in log.entries:
            if entry.kind == "approval" and entry.envelope.id == approval_id:
                what = f"Approval {entry.approval.index} in {name}"
                self.require_signed(entry.signers, what)
                if not entry.stands(self.revoked):
                    raise SignatureError(f"{what} rests on a revoked key. Ask for a new bundle.")
                return entry
        raise IntegrityError(f"{name} lacks the model's approval. Ask for a new bundle.")

    def require_vouched(self, log: Log, approval: Entry, keyid: str, what: str) -> None:
        """Checks 3 and 4, on the pipeline key that signed `what` under this approval."""
        signed = f"{what} is signed by pipeline key {keyid[:16]}"
        if keyid in self.revoked:
            raise SignatureError(f"{signed}, which is revoked. Ask for a new bundle.")
        backers = self.among(self.backing(log, approval, keyid))
        if len(backers) < self.quorum:
            raise SignatureError(
                f"{signed}, which the curator of {self._others(backers)} has not vouched for. "
                "They can do so with `earmark keys vouch`, before a new export."
            )

    def backing(self, log: Log, approval: Entry, keyid: str) -> set[str]:
        """The keys whose signatures cover both the approval and a vouch for this pipeline key."""
        vouches = [
            place
            for place, entry in enumerate(log.entries)
            if keyid in by_id(entry.listed_keys) and entry.stands(self.revoked)
        ]
        if not vouches:
            return set()
        if not log.is_chained:
            return set(log.head.signatures_by(self.keys)) if log.head else set()
        later = log.entries[max(vouches[0], log.entries.index(approval)) :]
        chained = (entry for entry in later if "previous" in entry.statement.predicate)
        return {signer for entry in chained for signer in entry.signers}
