"""A cache of costly work, so that it is done once however often Snakemake asks for it.

Its notes are signed, since others can write the store. Deleting them loses nothing but time.
"""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from earmark import code, files
from earmark.errors import IntegrityError
from earmark.progress import log
from earmark.trust.envelope import Envelope, Statement
from earmark.trust.keys import PIPELINE
from earmark.trust.ledger import Ledger
from earmark.trust.store import Store


class Memo:
    """Maps a key, which must name all that a result depends on, to that result."""

    def __init__(self, store: Store, ledger: Ledger) -> None:
        self.store = store
        self._ledger = ledger

    def get(self, key: Mapping[str, Any]) -> bytes | None:
        """The result, unless the note is missing, forged or another key's, or it is damaged."""
        path = self._path(key)
        try:
            envelope = Envelope.parse(path.read_bytes(), str(path))
            note = envelope.open(self._ledger.keys, PIPELINE, str(path), "memo")
        except (FileNotFoundError, IntegrityError):
            return None
        return self.store.get(note.subjects[path.stem]) if path.stem in note.subjects else None

    def put(self, key: Mapping[str, Any], result: bytes) -> str:
        """Store the result under the key, and return its hash."""
        path, digest = self._path(key), self.store.put(result)
        note = Statement("memo", {path.stem: digest}, {})
        files.write(path, Envelope.seal(note, self._ledger.pipeline()).dump())
        return digest

    def once(self, compute: Callable[[], bytes], **data: Any) -> bytes:
        """The result of `compute`, kept under its name, its code and the `data` that it reads."""
        key = {**data, "work": compute.__qualname__, "code": code.digest(compute.__module__)}
        if (result := self.get(key)) is not None:
            log.debug("reused a signed result from the store")
            return result
        self.put(key, result := compute())
        return result

    def _path(self, key: Mapping[str, Any]) -> Path:
        return self.store.folder / "memo" / f"{files.sha256(files.compact(key))}.json"
