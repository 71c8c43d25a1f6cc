"""ML-DSA-65 keys. The curator's approves roots; the pipeline's signs what stages write."""

import json
import os
import re
from base64 import b64decode, b64encode
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from pqcrypto.sign import ml_dsa_65

from earmark import files
from earmark.errors import InputError, nearest

CURATOR, PIPELINE = "curator", "pipeline"


@dataclass(frozen=True)
class PublicKey:
    role: str
    raw: bytes = field(repr=False)
    revoked: bool = False

    @cached_property
    def id(self) -> str:
        return files.sha256(self.raw)

    def to_json(self) -> dict[str, Any]:
        return {"role": self.role, "public": b64encode(self.raw).decode(), "revoked": self.revoked}

    @classmethod
    def from_json(cls, record: Mapping[str, Any]) -> "PublicKey":
        return cls(record["role"], b64decode(record["public"]), record["revoked"])


Keys = Mapping[str, PublicKey]


@dataclass(frozen=True)
class Signer:
    key: PublicKey
    secret: bytes = field(repr=False)

    @classmethod
    def generate(cls, role: str) -> "Signer":
        public, secret = ml_dsa_65.keygen()
        return cls(PublicKey(role, public), secret)


def by_id(keys: Iterable[PublicKey]) -> dict[str, PublicKey]:
    """A key keeps the first role that it is listed in, and is revoked if any listing says so."""
    found: dict[str, PublicKey] = {}
    for key in keys:
        first = found.setdefault(key.id, key)
        if key.revoked:
            found[key.id] = replace(first, revoked=True)
    return found


def to_pem(keys: Iterable[PublicKey]) -> bytes:
    from cryptography.hazmat.primitives.asymmetric.mldsa import MLDSA65PublicKey
    from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

    form = Encoding.PEM, PublicFormat.SubjectPublicKeyInfo
    return b"".join(MLDSA65PublicKey.from_public_bytes(key.raw).public_bytes(*form) for key in keys)


def read_pem(path: Path) -> dict[str, PublicKey]:
    """The curator keys in a PEM file."""
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives.asymmetric.mldsa import MLDSA65PublicKey
    from cryptography.hazmat.primitives.serialization import load_pem_public_key

    blocks = re.findall(rb"-----BEGIN .*?-----END PUBLIC KEY-----", path.read_bytes(), re.DOTALL)
    with suppress(ValueError, UnsupportedAlgorithm):
        loaded = map(load_pem_public_key, blocks)
        if raw := [key.public_bytes_raw() for key in loaded if isinstance(key, MLDSA65PublicKey)]:
            return by_id(PublicKey(CURATOR, each) for each in raw)
    raise InputError(
        f"{path} holds no ML-DSA-65 public key. Ask the curator for `earmark keys export`'s output."
    )


class Keyring:
    """One secret for each role in `ROLE.key`, and every public key there ever was in `ID.json`."""

    def __init__(self, home: Path) -> None:
        self.folder = home / "keys"

    def public_keys(self) -> dict[str, PublicKey]:
        return by_id(self._read(path)[0] for path in sorted(self.folder.glob("[0-9a-f]*.json")))

    def current(self, role: str) -> Signer | None:
        path = self.folder / f"{role}.key"
        return Signer(*self._read(path)) if path.exists() else None

    def signer(self, role: str) -> Signer:
        """The role's secret, which is made if the role has never had one."""
        while not (signer := self.current(role)):
            known = any(key.role == role for key in self.public_keys().values())
            if known and not self.current(role):
                raise InputError(
                    f"{self.folder / role}.key is not on this machine. Do this where the {role}'s "
                    f"secret is or, if it is lost, make a new one: earmark keys rotate {role}"
                )
            # Linking fails if the name exists, so jobs that race here end up with the same key.
            path = self.folder / f"{role}.key"
            with files.draft(path, self._new_secret(role), 0o600) as new, suppress(FileExistsError):
                os.link(new, path)
        if not (self.folder / f"{signer.key.id}.json").exists():
            self._publish(signer.key)
        return signer

    def rotate(self, role: str) -> PublicKey:
        """Sign with a new key from now on. What the old one signed still verifies."""
        files.write(self.folder / f"{role}.key", self._new_secret(role), 0o600)
        return self.signer(role).key

    def revoke(self, prefix: str) -> PublicKey:
        """Void all that a key signed, and replace the key if it is in use."""
        keys = self.public_keys()
        found = [key for key in keys.values() if key.id.startswith(prefix.lower())]
        if len(prefix) < 8 or len(found) != 1:
            choices = nearest(prefix, [each[:16] for each in keys]) if keys else "There are none."
            raise InputError(f"'{prefix}' is not 8 or more digits of one key's id. {choices}")
        (key,) = found
        if (current := self.current(key.role)) and current.key.id == key.id:
            self.rotate(key.role)
        self._publish(replace(key, revoked=True))
        return key

    def _new_secret(self, role: str) -> bytes:
        self.folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.folder.mkdir(mode=0o700, exist_ok=True)
        new = Signer.generate(role)
        secret = b64encode(new.secret).decode()
        return files.readable({"version": 1, **new.key.to_json(), "secret": secret})

    def _publish(self, key: PublicKey) -> None:
        record = files.readable({"version": 1, **key.to_json()})
        files.write(self.folder / f"{key.id}.json", record, 0o600)

    @staticmethod
    def _read(path: Path) -> tuple[PublicKey, bytes]:
        with suppress(ValueError, KeyError, TypeError):
            record = json.loads(path.read_bytes())
            if record["version"] == 1:
                return PublicKey.from_json(record), b64decode(record.get("secret", ""))
        raise InputError(f"{path} is damaged or from a newer Earmark. Restore it, or upgrade.")
