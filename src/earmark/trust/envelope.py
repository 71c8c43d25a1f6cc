"""In-toto Statements in DSSE envelopes: the form of everything that Earmark signs."""

import json
from base64 import b64decode, b64encode
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pqcrypto import InvalidSignatureError
from pqcrypto.sign import ml_dsa_65

from earmark import files
from earmark.errors import SignatureError
from earmark.trust.keys import Keys, Signer

PAYLOAD_TYPE = "application/vnd.in-toto+json"
STATEMENT_TYPE = "https://in-toto.io/Statement/v1"
OPENING = b'{"payload":"'  # how every envelope that Earmark writes begins
MALFORMED = (ValueError, KeyError, TypeError, AttributeError, RecursionError)


@dataclass(frozen=True)
class Statement:
    kind: str
    subjects: dict[str, str]  # name: SHA-256
    predicate: dict[str, Any]


def _signed_bytes(payload: bytes) -> bytes:
    """DSSE's pre-authentication encoding."""
    return b"DSSEv1 %d %s %d %s" % (len(PAYLOAD_TYPE), PAYLOAD_TYPE.encode(), len(payload), payload)


def resources(digests: Mapping[str, str]) -> list[dict[str, Any]]:
    return [{"name": name, "digest": {"sha256": digest}} for name, digest in digests.items()]


def digests_of(listed: list[dict[str, Any]]) -> dict[str, str]:
    return {each["name"]: each["digest"]["sha256"] for each in listed}


@dataclass(frozen=True)
class Envelope:
    payload: bytes
    keyid: str
    signature: bytes

    @classmethod
    def seal(cls, statement: Statement, signer: Signer) -> "Envelope":
        payload = files.compact(
            {
                "_type": STATEMENT_TYPE,
                "subject": resources(statement.subjects),
                "predicateType": f"urn:earmark:{statement.kind}:v1",
                "predicate": statement.predicate,
            }
        )
        return cls(payload, signer.key.id, ml_dsa_65.sign(signer.secret, _signed_bytes(payload)))

    def dump(self) -> bytes:
        """One line of JSON."""
        signatures = [{"keyid": self.keyid, "sig": b64encode(self.signature).decode()}]
        body = {"payloadType": PAYLOAD_TYPE, "payload": b64encode(self.payload).decode()}
        return files.compact({**body, "signatures": signatures}) + b"\n"

    @classmethod
    def parse(cls, data: bytes, name: str) -> "Envelope":
        try:
            body = json.loads(data)
            (signature,) = body["signatures"]
            if body["payloadType"] != PAYLOAD_TYPE or not signature["keyid"].isalnum():
                raise ValueError
            payload = b64decode(body["payload"], validate=True)
            return cls(payload, signature["keyid"], b64decode(signature["sig"], validate=True))
        except MALFORMED:
            raise SignatureError(f"{name} is damaged: it is not a signed envelope.") from None

    def open(self, keys: Keys, role: str, name: str, *kinds: str) -> Statement:
        """The statement, if a good key of that role signed it and it is of one of those kinds."""
        key, short = keys.get(self.keyid), self.keyid[:16]
        if key is None:
            raise SignatureError(f"{name} is signed by an unknown key, {short}.")
        if key.revoked:
            raise SignatureError(f"{name} is signed by a revoked key, {short}.")
        if key.role != role:
            raise SignatureError(f"{name} is signed by the {key.role} key, not by the {role} key.")
        try:
            ml_dsa_65.verify(key.raw, _signed_bytes(self.payload), self.signature)
        except (InvalidSignatureError, ValueError):
            raise SignatureError(f"{name} does not match its signature.") from None
        return self.claim(name, *kinds)

    def claim(self, name: str, *kinds: str) -> Statement:
        """What the envelope says, with no check of who says it."""
        expected = {f"urn:earmark:{kind}:v1": kind for kind in kinds}
        try:
            body = json.loads(self.payload)
            kind = expected[body["predicateType"]]
            return Statement(kind, digests_of(body["subject"]), dict(body["predicate"]))
        except MALFORMED:
            raise SignatureError(
                f"{name} is no {kinds[0]} statement, or is one from a newer Earmark."
            ) from None
