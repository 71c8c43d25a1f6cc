"""Where events are written. Everything that can be refused is refused before any audio is read."""

import os
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from earmark import files
from earmark.corpus.names import ARRAYS, AUDIO
from earmark.errors import InputError, bullets
from earmark.prediction.files import File, Outcome
from earmark.prediction.formats import FORMATS
from earmark.prediction.model import Model

_ENDINGS = {"raven": ".Table.1.selections.txt", "audacity": ".txt"}  # of annotation files


class Output:
    """Standard output, one file or, for annotations, a folder with a file for each recording."""

    def __init__(
        self, model: Model, form: str, path: Path | None, inputs: Sequence[File], force: bool
    ) -> None:
        self._model, self._format, self._path = model, FORMATS[form], path
        self._tables: dict[str, Path] = {}
        if form in _ENDINGS and model.extract.arrays:
            raise InputError(f"Arrays have no times for --format {form}. Choose tsv or json.")
        if path and form in _ENDINGS and (path.is_dir() or not (path.suffix or path.exists())):
            self._tables = _tables(inputs, path, _ENDINGS[form])
        elif form == "audacity" and len(inputs) > 1:
            raise InputError(
                "An Audacity track holds one recording's labels. Name a folder with --output, "
                "and each recording gets its own."
            )
        elif path and (path.suffix.lower() in AUDIO + ARRAYS or _is_special(path)):
            raise InputError(f"{path} is no place for a table. Name a text file with --output.")
        # Such a file may hold annotations that someone made by ear.
        targets = (self._tables.values() or [path]) if path and form in _ENDINGS else []
        if taken := [str(target) for target in targets if target.exists() and not force]:
            raise InputError(
                f"These annotations exist. Name another --output, or pass --force to replace "
                f"them:\n{bullets(taken, 5)}"
            )

    def write(self, outcomes: Iterable[Outcome], before_printing: Callable[[], None]) -> None:
        """Write each outcome as it arrives. A file appears whole, or not at all."""
        if self._tables:
            for outcome in outcomes:
                _save(self._tables[outcome.path], self._format([outcome], self._model))
        elif self._path:
            _save(self._path, self._format(outcomes, self._model))
        else:
            live = sys.stdout.isatty()
            for text in self._format(outcomes, self._model):
                if live:
                    before_printing()
                sys.stdout.buffer.write(text)
                if live:
                    sys.stdout.flush()
            sys.stdout.flush()


def _is_special(path: Path) -> bool:
    return path.exists() and not path.is_file()


def _save(path: Path, parts: Iterable[bytes]) -> None:
    with files.draft(path, b"", 0o666) as draft:
        with draft.open("wb") as stream:
            stream.writelines(parts)
        draft.replace(path)


def _tables(inputs: Sequence[File], folder: Path, ending: str) -> dict[str, Path]:
    """Each recording's annotation file, in the same subfolders as the recordings are."""
    whole = {file.path: Path(os.path.normpath(Path(file.path).absolute())) for file in inputs}
    top = os.path.commonpath({path.parent for path in whole.values()})
    stems = Counter(path.with_suffix("") for path in set(whole.values()))
    # a.wav and a.flac keep their extensions, or they would share a.txt.
    named = {
        name: path if stems[path.with_suffix("")] > 1 else path.with_suffix("")
        for name, path in whole.items()
    }
    return {name: folder / f"{path.relative_to(top)}{ending}" for name, path in named.items()}
