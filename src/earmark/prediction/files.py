"""From the paths that a user names to what is found in each file, on all cores."""

import os
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from numpy.typing import NDArray

from earmark import parallel
from earmark.corpus import walk
from earmark.corpus.names import ARRAYS, AUDIO
from earmark.errors import DigestError, EarmarkError, InputError
from earmark.features import build, decode, stream
from earmark.features.content import unreadable
from earmark.features.decode import Wave
from earmark.prediction.events import Event, Window
from earmark.prediction.model import Model
from earmark.prediction.pieces import LONGEST
from earmark.prediction.scan import Scanner
from earmark.progress import Bar

_TASK_FILES, _TASK_BYTES = 64, 2**23


class File(NamedTuple):
    path: str
    size: int


class Outcome(NamedTuple):
    """A file's events, or the `problem` that kept it from being read."""

    path: str
    events: Sequence[Event] = ()
    seconds: float | None = None
    silent: bool = False  # of a clip, which gets its one row all the same
    scanned: bool = False  # It was too long to be taken for one clip.
    problem: str = ""


class _Clip(NamedTuple):
    path: str
    features: NDArray[Any]
    wave: Wave | None = None
    seconds: float | None = None


def find(paths: Sequence[Path], arrays: bool) -> tuple[list[File], list[str]]:
    """The named files and the clips under the named folders, and what is wrong with any folder."""
    found, problems, suffixes = [], [], ARRAYS if arrays else AUDIO
    for path in paths:
        if not path.is_dir():
            found.append(_file(str(path)))
            continue

        def report(name: str, error: OSError, folder: Path = path) -> None:
            problems.append(str(unreadable(str(folder / name), error)))

        names = [
            name for name, _ in walk.files(path, (), report) if name.lower().endswith(suffixes)
        ]
        if not names:
            problems.append(f"{path} holds no clips that this model reads. Name another folder.")
        prefix = str(path / "_")[:-1]
        found += [_file(prefix + name) for name in sorted(names, key=lambda name: name.split("/"))]
    return found, problems


def _file(path: str) -> File:
    with suppress(OSError):  # Reading it will say why.
        return File(path, os.stat(path).st_size)  # noqa: PTH116 - a Path per clip is slow
    return File(path, 0)


def classify(
    model: Model, files: Sequence[File], keep_quiet: bool, bar: Bar
) -> Generator[Outcome, None, None]:
    """Each file's outcome, in order. `bar` counts their bytes."""
    cores = parallel.usable_cores()
    tasks = list(_tasks(files, max(1, min(_TASK_FILES, len(files) // (2 * cores)))))
    reader = _Reader(model, keep_quiet, bar)
    if len(tasks) > 1:
        model.warm_up()
    try:
        for outcomes in parallel.in_processes(reader, tasks, cores, bar):
            yield from outcomes
    except BrokenExecutor:
        raise EarmarkError(
            "A worker process was killed, most likely for lack of memory. Give the command more "
            "memory, or fewer cores, as with `taskset -c 0,1`."
        ) from None


def _tasks(files: Sequence[File], most: int) -> Iterator[Sequence[File]]:
    first = size = 0
    for end, file in enumerate(files, 1):
        size += file.size
        if size >= _TASK_BYTES or end in (first + most, len(files)):
            yield files[first:end]
            first, size = end, 0


class _Reader:
    def __init__(self, model: Model, keep_quiet: bool, bar: Bar) -> None:
        self._model, self._extract, self._bar = model, model.extract, bar
        self._scan = Scanner(model, keep_quiet)

    def __call__(self, files: Sequence[File]) -> list[Outcome]:
        outcomes = []
        for batch in self._model.batches(files):
            read = [self._read(file) for file in batch]
            judged = self._judge([each for each in read if isinstance(each, _Clip)])
            outcomes += [next(judged) if isinstance(each, _Clip) else each for each in read]
        return outcomes

    def _read(self, file: File) -> _Clip | Outcome:
        """A clip that is ready for the model, or all that there is to say of any other file."""
        path, extract = file.path, self._extract
        with self._bar.part(file.size) as reached:
            try:
                if extract.arrays:
                    return self._array(path)
                content = stream.content_of(path, file.size)
                if brief := decode.brief(content, path, LONGEST * extract.seconds):
                    wave = extract.fit(*brief)
                    return _Clip(path, extract.spectrogram(wave), wave, len(brief[0]) / brief[1])
                seconds = stream.length(content, path)
                waves = stream.waves(content, path, extract.features.sample_rate)
                events, seconds = self._scan(waves, lambda done: reached(done / seconds))
                return Outcome(path, events, seconds, scanned=True)
            except InputError as error:
                return Outcome(path, problem=str(error))
            except DigestError:
                return Outcome(path, problem=f"{path} changed while it was read. Try it again.")

    def _array(self, path: str) -> _Clip:
        array, shape = self._extract(build.read_clip(path, path), path), self._model.shape
        if array.shape != shape:
            raise InputError(f"{path} has shape {array.shape}, not {shape}. Resize it.")
        return _Clip(path, array)

    def _judge(self, clips: Sequence[_Clip]) -> Iterator[Outcome]:
        waves = [clip.wave for clip in clips if clip.wave is not None]
        verdicts = self._model([clip.features for clip in clips], waves)
        for clip, *verdict in zip(clips, *verdicts, strict=True):
            event = Event.under([Window(0.0, *verdict)], 0.0, clip.seconds or 0.0)
            silent = clip.wave is not None and not clip.wave.any()
            yield Outcome(clip.path, [event], clip.seconds, silent=silent)
