"""The content-addressed store: files named by their SHA-256.

A name appears only by renaming a complete file, and two writers of one name write the same bytes,
so the store needs no lock, on a shared file system either.
"""

import re
import secrets
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from earmark import files, parallel
from earmark.errors import DigestError

FORMAT = b"earmark store 1\n"


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._format = folder / "format"
        if self._format.exists() and self._format.read_bytes() != FORMAT:
            raise DigestError(
                f"{self._format} names a store format that this version cannot read. "
                "Upgrade Earmark, or move the folder away to have it rebuilt."
            )

    def path(self, digest: str) -> Path:
        """Where the object with this hash lies."""
        if not re.fullmatch("[0-9a-f]{64}", digest):
            raise DigestError(f"{digest!r} is not a SHA-256 hash, so it names no stored object.")
        return self.folder / "sha256" / digest[:2] / digest

    def put(self, data: bytes) -> str:
        """Store the bytes, unless they are there, and return their hash."""
        digest = files.sha256(data)
        if not self.holds(digest):
            if not self._format.exists():
                files.write(self._format, FORMAT)
            self.set_aside(digest)
            files.write(self.path(digest), data, mode=0o444)
        return digest

    def get(self, digest: str) -> bytes | None:
        """The object's bytes, or None if it is missing or damaged."""
        try:
            data = self.path(digest).read_bytes()
        except FileNotFoundError:
            return None
        return data if files.sha256(data) == digest else None

    def holds(self, digest: str) -> bool:
        """Whether the object is there, and whole."""
        try:
            return files.sha256_file(self.path(digest)) == digest
        except FileNotFoundError:
            return False

    def set_aside(self, digest: str) -> None:
        """Move a damaged object to a name that nothing trusts, and keep it as evidence."""
        if self.path(digest).exists() and not self.holds(digest):
            evidence = self.folder / "damaged" / f"{digest}.{secrets.token_hex(4)}.bad"
            evidence.parent.mkdir(exist_ok=True)
            with suppress(FileNotFoundError):  # Another job has moved it already.
                self.path(digest).rename(evidence)

    def objects(self) -> Iterator[Path]:
        """Every object's path, in the order of their names."""
        for folder in sorted((self.folder / "sha256").glob("??")):
            yield from sorted(filter(Path.is_file, folder.glob("[0-9a-f]" * 64)))

    def damaged(self, threads: int) -> list[Path]:
        """Every object whose bytes do not hash to its name."""
        paths = list(self.objects())
        digests = parallel.in_threads(files.sha256_file, paths, threads)
        return [path for path, digest in zip(paths, digests, strict=True) if path.name != digest]
