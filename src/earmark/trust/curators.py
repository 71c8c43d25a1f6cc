"""Who may sign a project's log, and how many of them must."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from earmark.trust.keys import CURATOR, PublicKey, by_id

NAME = r"\w[\w .@-]{0,63}"
MOST = 50


@dataclass(frozen=True)
class Curators:
    by_name: dict[str, PublicKey]
    quorum: int = 1
    revoked: frozenset[str] = frozenset()  # ids of curator and pipeline keys
    earlier: tuple[PublicKey, ...] = ()  # keys that may have signed entries of release 0.1

    @property
    def keys(self) -> dict[str, PublicKey]:
        return by_id(self.by_name.values())

    def names(self, keyids: Collection[str]) -> list[str]:
        """The curators who hold these keys."""
        return [name for name, key in sorted(self.by_name.items()) if key.id in keyids]

    def lacking(self, keyids: Collection[str]) -> int:
        """How many more curators must sign, once these keys have."""
        return max(0, self.quorum - len(self.keys.keys() & keyids))

    def fault(self) -> str | None:
        """Why these could not be a project's curators, if they could not."""
        if odd := [name for name in self.by_name if not re.fullmatch(NAME, name)]:
            return f"{odd[0]!r} is no name: use up to 64 letters, digits, spaces and . @ -"
        if len(self.keys) < len(self.by_name):
            return "two curators would have one key"
        if not self.revoked.isdisjoint(self.keys):
            return "a curator would have a revoked key"
        if len(self.keys) > MOST:
            return f"there would be over {MOST} curators"
        if not 1 <= self.quorum <= len(self.keys):
            return f"a quorum of {self.quorum} needs as many curators, not {len(self.keys)}"
        return None

    def to_json(self) -> dict[str, Any]:
        return {
            "curators": {name: key.text for name, key in sorted(self.by_name.items())},
            "quorum": self.quorum,
            "revoked": sorted(self.revoked),
            "earlier": [key.text for key in self.earlier],
        }

    @classmethod
    def from_json(cls, record: Mapping[str, Any]) -> "Curators":
        """Raises one of `envelope.MALFORMED` for anything but a sound set of curators."""
        found = cls(
            {name: PublicKey.from_text(CURATOR, key) for name, key in record["curators"].items()},
            record["quorum"],
            frozenset(map(str, record["revoked"])),
            tuple(PublicKey.from_text(CURATOR, key) for key in record["earlier"]),
        )
        if type(found.quorum) is not int or found.fault():
            raise ValueError
        return found

    def changes_from(self, before: "Curators") -> str:
        """What differs, in words, with the start of each new key's id."""
        old, new = before.by_name, self.by_name
        added = (name for name in sorted(new) if old.get(name) != new[name])
        words = [f"{name} has key {new[name].id[:16]}" for name in added]
        words += [f"{name} is no longer a curator" for name in sorted(old.keys() - new.keys())]
        words += [f"key {keyid[:16]} is revoked" for keyid in sorted(self.revoked - before.revoked)]
        if self.quorum != before.quorum:
            words.append(f"the quorum is {self.quorum}")
        return "; ".join(words) or "the curators stay as they are"
