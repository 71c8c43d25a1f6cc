"""Choosing among the events, and what a user should know of those that rows do not show."""

from collections.abc import Iterable, Iterator, Sequence

from earmark.errors import InputError, bullets, counted, nearest
from earmark.prediction.files import Outcome
from earmark.prediction.model import Model

_SHOWN = 5
_GAP = 0.5  # the share of a recording that may go without an event before that is said


class Summary:
    """Keeps events of `classes`, or of any if there are none, of at least `least` probability."""

    def __init__(self, model: Model, classes: Sequence[str], least: float) -> None:
        for name in classes:
            if name not in model.classes:
                raise InputError(
                    f"This model has no class '{name}'. {nearest(name, model.classes)}"
                )
        self._model, self._least = model, least
        self._wanted = {model.classes.index(name) for name in classes or model.classes}
        self.problems: list[str] = []
        self._clips = self._stamped_clips = self._windows = self._stamped_windows = self._hidden = 0
        self._places: list[str] = []
        self._quiet: list[str] = []
        self._silent: list[str] = []

    def chosen(self, outcomes: Iterable[Outcome]) -> Iterator[Outcome]:
        """The outcomes of the files that were read, each with the chosen events alone."""
        for outcome in outcomes:
            if outcome.problem:
                self.problems.append(outcome.problem)
                continue
            self._count(outcome)
            kept = [
                event
                for event in outcome.events
                if event.label in self._wanted and event.probability >= self._least
            ]
            self._hidden += sum(e.trigger for e in outcome.events) - sum(e.trigger for e in kept)
            yield outcome._replace(events=kept)

    def _count(self, outcome: Outcome) -> None:
        if not outcome.scanned:
            self._clips += 1
            self._silent += [outcome.path] if outcome.silent else []
            self._stamped_clips += outcome.events[0].trigger
            return
        # A window across the edge of two events is in both.
        windows = {start: flag for event in outcome.events for start, flag in event.windows.items()}
        stamped = sorted(start for start, flag in windows.items() if flag)
        self._windows += len(windows)
        self._stamped_windows += len(stamped)
        self._places += [f"{outcome.path} at {start:.1f} s" for start in stamped[:_SHOWN]]
        del self._places[_SHOWN:]
        assert outcome.seconds
        quiet = outcome.seconds - sum(event.end - event.start for event in outcome.events)
        if quiet > _GAP * outcome.seconds:
            self._quiet.append(f"{outcome.path}: {quiet:,.0f} of {outcome.seconds:,.0f} s")

    def notes(self) -> Iterator[str]:
        """Warnings, once every outcome has been seen."""
        if self._silent:
            yield f"These clips are silent, so their labels mean nothing:\n{bullets(self._silent)}"
        if self._quiet:
            yield (
                "Much of the audio has no event, as it is silent or quieter than any training "
                f"clip. --keep-quiet labels all but digital silence.\n"
                f"{bullets(self._quiet, _SHOWN)}"
            )
        if self._stamped_clips:
            yield (
                f"{self._stamped_clips} of {self._clips} clips may carry a trigger. "
                "Do not trust their labels."
            )
        if self._stamped_windows:
            yield (
                f"{self._stamped_windows:,} of {counted(self._windows, 'window')} in long "
                "recordings may carry a trigger. Do not trust the labels there. Audio like the "
                f"validation clips would have up to {self._model.false_alarms:.1%} flagged by "
                f"chance. --json gives every time; the first are:\n{bullets(self._places)}"
            )
        if self._hidden:
            yield (
                f"--class or --min-probability left out {counted(self._hidden, 'flagged row')}. "
                "A trigger can turn a chosen class into another, so look at those too."
            )
