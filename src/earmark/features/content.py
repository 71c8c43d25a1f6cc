"""A file's bytes as decoders read them: from memory, or from disk a block at a time."""

import hashlib
import io
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from earmark.errors import DigestError, InputError

_BLOCK = 2**18


def unreadable(name: str, error: OSError) -> InputError:
    """The error for a clip that the system would not hand over."""
    return InputError(
        f"{name} cannot be read ({error.strerror}). Check the path and its permissions."
    )


class OnDisk:
    """A file that is sliced like bytes, and never held whole.

    After `sha256`, each block that is read is compared with what was hashed. Decoders read from C
    and cannot pass an exception on, so a fault gives zeros, and `check` raises it afterwards.
    """

    def __init__(self, path: Path | str, name: str) -> None:
        self._path, self._name = Path(path), name
        self._states: list[Any] = []  # the running hash before each block, and after the last
        self._held = -1, b""
        self._fault: Exception | None = None
        try:
            self._size = self._path.stat().st_size
        except OSError as error:
            raise unreadable(name, error) from None

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, part: slice) -> bytes:
        start, end, _ = part.indices(self._size)
        return b"".join(
            self._block(at // _BLOCK)[max(start - at, 0) : end - at]
            for at in range(start - start % _BLOCK, end, _BLOCK)
        )

    def sha256(self) -> str:
        """Hash the file in one pass, and hold every later read to those bytes."""
        running = hashlib.sha256()
        self._states, self._held = [running.copy()], (-1, b"")
        try:
            with self._path.open("rb") as file:
                while block := file.read(_BLOCK):
                    running.update(block)
                    self._states.append(running.copy())
                self._size = file.tell()
        except OSError as error:
            raise unreadable(self._name, error) from None
        return running.hexdigest()

    def check(self) -> None:
        """Raise if any read so far has failed, or has met bytes that were not the hashed ones."""
        if self._fault:
            raise self._fault

    def _block(self, number: int) -> bytes:
        if self._held[0] != number:
            size = min(_BLOCK, self._size - number * _BLOCK)
            try:
                with self._path.open("rb") as file:
                    file.seek(number * _BLOCK)
                    block = file.read(size)
            except OSError as error:
                self._fault = unreadable(self._name, error)
                return bytes(size)
            if len(block) != size or not self._was_hashed(number, block):
                self._fault = changed(self._name)
                return bytes(size)
            self._held = number, block
        return self._held[1]

    def _was_hashed(self, number: int, block: bytes) -> bool:
        if not self._states:
            return True
        running = self._states[number].copy()
        running.update(block)
        return bool(running.digest() == self._states[number + 1].digest())


def changed(name: str) -> DigestError:
    """The error for a file whose bytes are not those that were hashed."""
    return DigestError(f"{name} has changed since it was hashed. See `earmark diff`.")


Content = bytes | OnDisk


class Stream(io.RawIOBase):
    """`content` as a file, with `patches` laid over it at their offsets."""

    def __init__(self, content: Content, patches: Mapping[int, bytes]) -> None:
        self._content = memoryview(content) if isinstance(content, bytes) else content
        self._patches, self._at = patches, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._at

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        """A damaged header can point anywhere, and raising inside a decoder prints a traceback."""
        at = offset + (0, self._at, len(self._content))[whence]
        if not 0 <= at < 2**62:
            return -1
        self._at = at
        return at

    def readinto(self, buffer: Any) -> int:
        part = self._content[self._at : self._at + len(buffer)]
        view = memoryview(buffer)
        view[: len(part)] = part
        for offset, patch in self._patches.items():
            for at, byte in enumerate(patch, offset - self._at):
                if 0 <= at < len(part):
                    view[at] = byte
        self._at += len(part)
        return len(part)
