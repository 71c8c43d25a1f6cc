"""Finding the events in a waveform that arrives a block at a time.

Each section of it is cut into pieces and classified on its own, with margins, so that sections
can go to several threads.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from earmark import parallel
from earmark.features.decode import Wave
from earmark.features.extract import loudest_start
from earmark.prediction import events
from earmark.prediction.events import Event, Window
from earmark.prediction.model import Model
from earmark.prediction.pieces import SLACK, Cutter, Piece, Span

_MARGIN = 3  # clips on each side of a section
_SECTION_CLIPS, _SECTION_SAMPLES = (6, 100), 2**21  # the least and most clips; the size aimed at
_THREADS = 4  # One thread decodes, and cannot feed more than about this many.
_PAUSE = 0.5  # clips of silence that end an event


class _Section(NamedTuple):
    wave: Wave
    offset: int  # the frame of the recording at which `wave` starts
    own: Span  # the rest is margin


class Scanner:
    def __init__(self, model: Model, keep_quiet: bool) -> None:
        self._model, self._extract = model, model.extract
        self._hop, self._rate = model.extract.hop, model.extract.features.sample_rate
        self._samples = round(model.extract.seconds * self._rate)
        self._clip = max(1, self._samples // self._hop)
        self._cut = Cutter(model.outline, self._clip, keep_quiet)

    def __call__(
        self, waves: Iterable[Wave], reached: Callable[[float], None]
    ) -> tuple[list[Event], float]:
        """The events in order, and the recording's seconds. `reached` is told those done so far."""
        threads, seconds = min(_THREADS, parallel.usable_cores()), 0.0

        def stretches() -> Iterator[Event]:
            nonlocal seconds
            for found, seconds in parallel.streamed(self._classify, self._sections(waves), threads):
                reached(seconds)
                yield from found

        return list(events.joined(stretches(), _PAUSE * self._extract.seconds)), seconds

    def _sections(self, waves: Iterable[Wave]) -> Iterator[_Section]:
        hop, margin = self._hop, _MARGIN * self._clip
        length = int(np.clip(_SECTION_SAMPLES // self._samples, *_SECTION_CLIPS)) * self._clip
        parts, held, offset, lead = [], 0, 0, 0
        for wave in waves:
            parts.append(wave)
            held += len(wave)
            while held > (size := (lead + length + margin) * hop):
                whole = np.concatenate(parts)
                yield _Section(whole[:size], offset, (lead, lead + length))
                step = lead + length - margin
                parts, held = [whole[step * hop :].copy()], held - step * hop
                offset, lead = offset + step, margin
        yield _Section(np.concatenate(parts), offset, (lead, held // hop + 1))

    def _classify(self, section: _Section) -> tuple[list[Event], float]:
        """The section's stretches, each half a piece long, and the time at which it ends."""
        spectrogram = self._extract.spectrogram(section.wave).astype(np.float32)

        def seconds(frame: int) -> float:
            inside = min(frame * self._hop, len(section.wave))
            return (section.offset * self._hop + inside) / self._rate

        low, high = map(seconds, section.own)
        covers = {
            (seconds(first), seconds(end)): over
            for (first, end), over in _covers(self._cut(spectrogram)).items()
            if max(seconds(first), low) < min(seconds(end), high)
        }
        windows, stretches = {}, []
        heard = list(dict.fromkeys(span for over in covers.values() for span in over))
        for batch in self._model.batches(heard):
            clips = [self._as_clip(section.wave, spectrogram, *span) for span in batch]
            verdicts = self._model([features for features, _ in clips], [wave for _, wave in clips])
            for span, *verdict in zip(batch, *verdicts, strict=True):
                windows[span] = Window(seconds(max(span[0], 0)), *verdict)
        for (start, end), over in covers.items():
            stretch = Event.under([windows[span] for span in over], max(start, low), min(end, high))
            # The next section may cut a little differently, so their scraps need not agree.
            stretch.scrap = stretch.heard < (end - start) / 2
            stretches.append(stretch)
        return stretches, high

    def _as_clip(
        self, wave: Wave, spectrogram: NDArray[Any], first: int, end: int
    ) -> tuple[NDArray[Any], Wave]:
        """The features and the waveform of a span, fitted to a clip as the training clips were."""
        hop, frames = self._hop, self._model.shape[1]
        if self._cut.padded:
            # A piece's outer frames hear its sound from a little way off, in digital silence.
            inside = np.trim_zeros(wave[first * hop : end * hop])
            clip = self._extract.fit(inside, self._rate)
            return self._extract.spectrogram(clip), clip
        first = max(first, 0)
        if end - first > self._clip + SLACK:
            first += loudest_start(wave[first * hop : end * hop], self._samples, hop) // hop
        else:
            first -= (self._clip - (end - first)) // 2
        first = max(0, min(first, (len(wave) - self._samples) // hop))
        return spectrogram[:, first : first + frames], wave[first * hop :][: self._samples]


def _covers(pieces: Iterable[Piece]) -> dict[Span, list[Span]]:
    """Each half of a piece, in order, with what is heard for it."""
    covers: dict[Span, list[Span]] = {}
    last_half = last_heard = (0, 0)
    for (first, end), heard, joined in pieces:
        middle = (first + end) // 2
        covers[first, middle], covers[middle, end] = [heard], [heard]
        if joined:  # One more window lies across the cut, and hears whatever that has split.
            across = (last_heard[0] + heard[0]) // 2, (last_heard[1] + heard[1]) // 2
            covers[last_half].append(across)
            covers[first, middle].append(across)
        last_half, last_heard = (middle, end), heard
    return covers
