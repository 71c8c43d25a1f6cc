"""In-toto Statements in DSSE envelopes: the form of everything that Earmark signs."""

import json
import re
from base64 import b64decode, b64encode
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from earmark import files
from earmark.errors import SignatureError
from earmark.trust.keys import Keys, PublicKey, Signer

PAYLOAD_TYPE = "application/vnd.in-toto+json"
STATEMENT_TYPE = "https://in-toto.io/Statement/v1"
OPENING = b'{"payload":"'  # how every envelope that Earmark writes begins
MALFORMED = (ValueError, KeyError, TypeError, AttributeError, RecursionError)
MOST_SIGNATURES = 200
_VERSIONS = {"approval": (1, 2)}  # of each kind that has more than the first


@dataclass(frozen=True)
class Statement:
    kind: str
    subjects: dict[str, str]  # name: SHA-256
    predicate: dict[str, Any]
    version: int = 1


class Signature(NamedTuple):
    keyid: str  # only a hint, which DSSE lets a writer leave out
    value: bytes


def _signed_bytes(payload: bytes) -> bytes:
    """DSSE's pre-authentication encoding."""
    return b"DSSEv1 %d %s %d %s" % (len(PAYLOAD_TYPE), PAYLOAD_TYPE.encode(), len(payload), payload)


def _decoded(text: str) -> bytes:
    """DSSE allows standard and URL-safe base64."""
    return b64decode(text + "=" * (-len(text) % 4), altchars=b"-_", validate=True)


def resources(digests: Mapping[str, str]) -> list[dict[str, Any]]:
    """Hashes by name, as in-toto lists them."""
    return [{"name": name, "digest": {"sha256": digest}} for name, digest in digests.items()]


def digests_of(listed: list[dict[str, Any]]) -> dict[str, str]:
    """The reverse of `resources`."""
    return {each["name"]: each["digest"]["sha256"] for each in listed}


@dataclass(frozen=True)
class Envelope:
    payload: bytes
    signatures: tuple[Signature, ...] = ()

    @classmethod
    def seal(cls, statement: Statement, *signers: Signer) -> "Envelope":
        """The statement, signed by each of the signers."""
        body = {
            "_type": STATEMENT_TYPE,
            "subject": resources(statement.subjects),
            "predicateType": f"urn:earmark:{statement.kind}:v{statement.version}",
            "predicate": statement.predicate,
        }
        return cls(files.compact(body)).signed_by(signers)

    def signed_by(self, signers: Iterable[Signer]) -> "Envelope":
        """This envelope with more signatures."""
        more = (Signature(each.key.id, each.sign(_signed_bytes(self.payload))) for each in signers)
        return replace(self, signatures=(*self.signatures, *more))

    @property
    def id(self) -> str:
        return files.sha256(self.payload)

    def dump(self) -> bytes:
        """One line of JSON."""
        signatures = [
            {"keyid": key, "sig": b64encode(sig).decode()} for key, sig in self.signatures
        ]
        body = {"payloadType": PAYLOAD_TYPE, "payload": b64encode(self.payload).decode()}
        return files.compact({**body, "signatures": signatures}) + b"\n"

    @classmethod
    def parse(cls, data: bytes, name: str) -> "Envelope":
        """The envelope in `data`, unchecked. `name` is for messages."""
        try:
            body = json.loads(data)
            listed = [
                (each.get("keyid") or "", _decoded(each["sig"])) for each in body["signatures"]
            ]
            if body["payloadType"] != PAYLOAD_TYPE or not 0 < len(listed) <= MOST_SIGNATURES:
                raise ValueError
            return cls(_decoded(body["payload"]), tuple(Signature(str(k), s) for k, s in listed))
        except MALFORMED:
            raise SignatureError(f"{name} is damaged: it is not a signed envelope.") from None

    def signatures_by(self, keys: Keys) -> dict[str, Signature]:
        """The signatures that verify, by the id of their key. So no key counts twice."""
        message, found = _signed_bytes(self.payload), {}
        for hint, value in self.signatures:
            likeliest_first = sorted(keys.values(), key=lambda key: key.id != hint)
            if key := next((key for key in likeliest_first if key.verifies(message, value)), None):
                found[key.id] = Signature(key.id, value)
        return found

    def open(self, keys: Keys, role: str, name: str, *kinds: str) -> Statement:
        """The statement, if a good key of that role signed it and it is of one of those kinds."""
        signers = [keys[keyid] for keyid in self.signatures_by(keys)]
        if not any(key.role == role and key.good for key in signers):
            raise SignatureError(f"{name} {self._fault(signers, keys, role)}.")
        return self.claim(name, *kinds)

    def _fault(self, signers: list[PublicKey], keys: Keys, role: str) -> str:
        for key in signers:
            if key.revoked:
                return f"is signed by a revoked key, {key.id[:16]}"
            if key.role != role:
                return f"is signed by the {key.role} key, not by the {role} key"
            return f"is signed by key {key.id[:16]}, for which only a revoked key has vouched"
        hint = self.signatures[0].keyid
        if hint in keys:
            return "does not match its signature"
        return "is signed by an unknown key" + (
            f", {hint[:16]}" if re.match("[0-9a-f]{16}", hint) else ""
        )

    def claim(self, name: str, *kinds: str) -> Statement:
        """What the envelope says, with no check of who says it."""
        expected = {
            f"urn:earmark:{kind}:v{version}": (kind, version)
            for kind in kinds
            for version in _VERSIONS.get(kind, (1,))
        }
        try:
            body = json.loads(self.payload)
            kind, version = expected[body["predicateType"]]
            return Statement(kind, digests_of(body["subject"]), dict(body["predicate"]), version)
        except MALFORMED:
            raise SignatureError(
                f"{name} is no {kinds[0]} statement, or is one from a newer Earmark."
            ) from None
