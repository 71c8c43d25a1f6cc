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

from pqcrypto import InvalidSignatureError
from pqcrypto.sign import ml_dsa_65

from earmark import files, permissions
from earmark.errors import InputError, nearest

CURATOR, PIPELINE = "curator", "pipeline"
_PUBLIC_BYTES = 1952


@dataclass(frozen=True)
class PublicKey:
    role: str
    raw: bytes = field(repr=False)
    revoked: bool = False
    unvouched: bool = False  # a pipeline key for which only a revoked key has vouched

    @cached_property
    def id(self) -> str:
        return files.sha256(self.raw)

    @property
    def good(self) -> bool:
        return not (self.revoked or self.unvouched)

    @property
    def text(self) -> str:
        """The key in base64."""
        return b64encode(self.raw).decode()

    @classmethod
    def from_text(cls, role: str, text: str) -> "PublicKey":
        """The reverse of `text`. Raises ValueError for anything but an ML-DSA-65 key."""
        if len(raw := b64decode(text, validate=True)) != _PUBLIC_BYTES:
            raise ValueError
        return cls(role, raw)

    def verifies(self, message: bytes, signature: bytes) -> bool:
        """Whether this key made the signature of the message."""
        with suppress(InvalidSignatureError, ValueError):
            ml_dsa_65.verify(self.raw, message, signature)
            return True
        return False

    def to_json(self) -> dict[str, Any]:
        return {"role": self.role, "public": self.text, "revoked": self.revoked}

    @classmethod
    def from_json(cls, record: Mapping[str, Any]) -> "PublicKey":
        return replace(cls.from_text(record["role"], record["public"]), revoked=record["revoked"])


Keys = Mapping[str, PublicKey]


@dataclass(frozen=True)
class Signer:
    key: PublicKey
    secret: bytes = field(repr=False)
    source: Path | None = field(default=None, compare=False)

    def sign(self, message: bytes) -> bytes:
        """A signature that has been checked, so that a damaged secret never spoils a file."""
        with suppress(ValueError):
            if self.key.verifies(message, signature := ml_dsa_65.sign(self.secret, message)):
                return bytes(signature)
        raise InputError(
            f"{self.source} is damaged: its secret does not sign for its public key. "
            "Nothing was signed. Restore it from a backup."
        )

    @classmethod
    def generate(cls, role: str) -> "Signer":
        """A new key pair."""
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
    """The keys as SubjectPublicKeyInfo PEM."""
    from cryptography.hazmat.primitives.asymmetric.mldsa import MLDSA65PublicKey
    from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

    form = Encoding.PEM, PublicFormat.SubjectPublicKeyInfo
    return b"".join(MLDSA65PublicKey.from_public_bytes(key.raw).public_bytes(*form) for key in keys)


def read_pem(path: Path, role: str = CURATOR) -> dict[str, PublicKey]:
    """The keys in a PEM file, in its order, taken to have this role."""
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives.asymmetric.mldsa import MLDSA65PublicKey
    from cryptography.hazmat.primitives.serialization import load_pem_public_key

    blocks = re.findall(rb"-----BEGIN .*?-----END PUBLIC KEY-----", path.read_bytes(), re.DOTALL)
    with suppress(ValueError, UnsupportedAlgorithm):
        loaded = map(load_pem_public_key, blocks)
        if raw := [key.public_bytes_raw() for key in loaded if isinstance(key, MLDSA65PublicKey)]:
            return by_id(PublicKey(role, each) for each in raw)
    raise InputError(
        f"{path} holds no ML-DSA-65 public key. Ask for the output of `earmark keys export {role}`."
    )


class Keyring:
    """One secret for each role in `ROLE.key`, and every public key there ever was in `ID.json`."""

    def __init__(self, home: Path) -> None:
        self.folder = home / "keys"

    def public_keys(self) -> dict[str, PublicKey]:
        """Every key that this machine has made or revoked, by id."""
        return by_id(self._read(path).key for path in sorted(self.folder.glob("[0-9a-f]*.json")))

    def current(self, role: str) -> Signer | None:
        """The role's secret, if it is on this machine."""
        path = self.folder / f"{role}.key"
        return self._read(path) if path.exists() else None

    def retired(self) -> list[Signer]:
        """Earlier curator secrets, which are kept to hand each project over to the current one."""
        return [self._read(path) for path in sorted(self.folder.glob("retired/*.key"))]

    def signer(self, role: str) -> Signer:
        """The role's secret, which is made if the role has never had one."""
        while not (signer := self.current(role)):
            known = any(key.role == role and key.good for key in self.public_keys().values())
            if known and not self.current(role):
                raise InputError(
                    f"{self.folder / role}.key is not on this machine. Do this where the {role}'s "
                    "secret is. If it is lost, docs/teams.md says what to do."
                )
            # Linking fails if the name exists, so jobs that race here end up with the same key.
            path = self.folder / f"{role}.key"
            with files.draft(path, self._new_secret(role), 0o600) as new, suppress(FileExistsError):
                os.link(new, path)
        if not (self.folder / f"{signer.key.id}.json").exists():
            signer.sign(b"")  # A damaged file must not add a key.
            self._publish(signer.key)
        return signer

    def rotate(self, role: str) -> PublicKey:
        """Sign with a new key from now on. What the old one signed still verifies."""
        path = self.folder / f"{role}.key"
        if role == CURATOR and (old := self.current(role)):
            permissions.write_private(self.folder / f"retired/{old.key.id}.key", path.read_bytes())
        permissions.write_private(path, self._new_secret(role))
        return self.signer(role).key

    def revoke(self, prefix: str, others: Keys) -> PublicKey:
        """Void all that a key signed, be it one's own or among `others`. Replace it if in use."""
        keys = {**others, **self.public_keys()}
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
        permissions.make_private(self.folder)
        new = Signer.generate(role)
        secret = b64encode(new.secret).decode()
        return files.readable({"version": 1, **new.key.to_json(), "secret": secret})

    def _publish(self, key: PublicKey) -> None:
        record = files.readable({"version": 1, **key.to_json()})
        permissions.write_private(self.folder / f"{key.id}.json", record)

    @staticmethod
    def _read(path: Path) -> Signer:
        with suppress(ValueError, KeyError, TypeError, RecursionError):
            record = json.loads(path.read_bytes())
            if record["version"] == 1:
                return Signer(
                    PublicKey.from_json(record), b64decode(record.get("secret", "")), path
                )
        raise InputError(f"{path} is damaged or from a newer Earmark. Restore it, or upgrade.")
