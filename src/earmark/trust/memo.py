"""Signed notes of costly work, so that it is done once however often Snakemake asks for it."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from earmark import files
from earmark.errors import IntegrityError
from earmark.progress import log
from earmark.trust.envelope import Envelope, Statement
from earmark.trust.keys import PIPELINE
from earmark.trust.ledger import Ledger
from earmark.trust.store import Store


class Memo:
    """Maps a recipe, which must name all that a result depends on, to that result."""

    def __init__(self, store: Store, ledger: Ledger) -> None:
        self.store = store
        self._ledger = ledger

    def get(self, recipe: Mapping[str, Any]) -> bytes | None:
        """The result, unless the note is missing, forged or another recipe's, or it is damaged."""
        path = self._path(recipe)
        try:
            envelope = Envelope.parse(path.read_bytes(), str(path))
            note = envelope.open(self._ledger.keys, PIPELINE, str(path), "memo")
        except (FileNotFoundError, IntegrityError):
            return None
        return self.store.get(note.subjects[path.stem]) if path.stem in note.subjects else None

    def put(self, recipe: Mapping[str, Any], result: bytes) -> str:
        path, digest = self._path(recipe), self.store.put(result)
        note = Statement("memo", {path.stem: digest}, {})
        files.write(path, Envelope.seal(note, self._ledger.pipeline()).dump())
        return digest

    def once(self, recipe: Mapping[str, Any], compute: Callable[[], bytes]) -> bytes:
        if (result := self.get(recipe)) is not None:
            log.debug("reused a signed result from the store")
            return result
        self.put(recipe, result := compute())
        return result

    def _path(self, recipe: Mapping[str, Any]) -> Path:
        return self.store.folder / "memo" / f"{files.sha256(files.compact(recipe))}.json"
