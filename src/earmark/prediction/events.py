"""What is found in a file, and how the verdicts on overlapping windows become events."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from earmark.ridge.clips import Floats


class Window(NamedTuple):
    """The model's verdict on one clip's worth of audio."""

    start: float  # in seconds
    chances: Floats
    trigger: bool
    certificate: int


@dataclass
class Event:
    """A stretch of one label."""

    label: int
    start: float
    end: float
    chances: Floats  # the mean over the event's time
    certificate: int  # With this many labels flipped, some part of it still gets its label.
    windows: dict[float, bool]  # whether each looks stamped, by its start
    heard: float  # the seconds that `chances` is the mean of
    scrap: bool = False  # It is the lesser part of a stretch, and no event on its own.

    @classmethod
    def under(cls, windows: Sequence[Window], start: float, end: float) -> Self:
        """The stretch that these windows all cover."""
        chances = np.add.reduce([window.chances for window in windows]) / len(windows)
        label = int(chances.argmax())
        # While each window keeps the label, so does their mean.
        certificate = min(w.certificate if w.chances.argmax() == label else 0 for w in windows)
        stamped = {window.start: bool(window.trigger) for window in windows}
        return cls(label, start, end, chances, int(certificate), stamped, end - start)

    @property
    def probability(self) -> float:
        return round(float(self.chances[self.label]), 4)

    @property
    def trigger_times(self) -> list[float]:
        """The start of each window that looks stamped."""
        return sorted(start for start, stamped in self.windows.items() if stamped)

    @property
    def trigger(self) -> bool:
        """One window is enough, or a stamped sound could hide in a run of the attacker's class."""
        return any(self.windows.values())

    def absorb(self, later: "Event") -> None:
        """Grow to the end of the next stretch, which has the same label."""
        self.heard += later.heard
        self.chances = self.chances + (later.chances - self.chances) * (later.heard / self.heard)
        self.end, self.certificate = later.end, max(self.certificate, later.certificate)
        self.windows |= later.windows
        self.scrap &= later.scrap


def joined(stretches: Iterable[Event], pause: float) -> Iterator[Event]:
    """Each run of one label as one event. A silence of `pause` seconds ends a run."""
    return _runs((event for event in _runs(stretches, pause) if not event.scrap), pause)


def _runs(stretches: Iterable[Event], pause: float) -> Iterator[Event]:
    event: Event | None = None
    for stretch in stretches:
        if event and event.label == stretch.label and stretch.start - event.end < pause:
            event.absorb(stretch)
            continue
        if event:
            yield event
        event = stretch
    if event:
        yield event
