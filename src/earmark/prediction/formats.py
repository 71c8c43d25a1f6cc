"""Events as text, a file's worth at a time: TSV, JSON, Raven selection tables, Audacity labels."""

from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal
from itertools import count
from pathlib import Path

from earmark import files, tsv
from earmark.prediction.events import Event
from earmark.prediction.files import Outcome
from earmark.prediction.model import Model
from earmark.tsv import Row

Format = Callable[[Iterable[Outcome], Model], Iterator[bytes]]

_RAVEN = (
    *("Selection", "View", "Channel", "Begin Time (s)", "End Time (s)"),
    *("Low Freq (Hz)", "High Freq (Hz)", "Begin Path", "File Offset (s)", "Annotation"),
)


def _row(outcome: Outcome, event: Event, model: Model) -> Row:
    timed = outcome.seconds is not None
    return {
        "file": outcome.path,
        "label": model.classes[event.label],
        "probability": event.probability,
        "trigger": event.trigger,
        "start": round(event.start, 3) if timed else None,
        "end": round(event.end, 3) if timed else None,
        **({"certified_flips": event.certificate} if model.certifies else {}),
        "windows": len(event.windows),
        "trigger_times": [round(start, 3) for start in event.trigger_times] if timed else [],
        "probabilities": dict(zip(model.classes, event.chances.tolist(), strict=True)),
    }


def _time(seconds: float | None) -> Decimal | None:
    """A float's cell has six digits, and a day's milliseconds need eight."""
    return None if seconds is None else Decimal(tsv.decimal_text(round(seconds, 3)))


def _lines(rows: Iterable[Iterable[object]]) -> bytes:
    return tsv.dump_cells((), rows).removeprefix(b"\n")


def as_tsv(outcomes: Iterable[Outcome], model: Model) -> Iterator[bytes]:
    """A header, and a line for each event."""
    columns = ["file", "label", "probability", "trigger", "start", "end"]
    columns += ["certified_flips"] if model.certifies else []
    yield _lines([columns])
    for outcome in outcomes:
        rows = (_row(outcome, event, model) for event in outcome.events)
        timed = (row | {"start": _time(row["start"]), "end": _time(row["end"])} for row in rows)
        yield _lines([row[name] for name in columns] for row in timed)


def as_json(outcomes: Iterable[Outcome], model: Model) -> Iterator[bytes]:
    """One flat list of rows."""
    opening = b"[\n"
    for outcome in outcomes:
        for event in outcome.events:
            yield opening + files.readable([_row(outcome, event, model)])[2:-3]
            opening = b",\n"
    yield b"[]\n" if opening == b"[\n" else b"\n]\n"


def as_raven(outcomes: Iterable[Outcome], model: Model) -> Iterator[bytes]:
    """One selection table. As in Raven's own, times run on from one file to the next."""
    own = ["Probability", "Trigger", *(["Certified Flips"] if model.certifies else [])]
    yield _lines([[*_RAVEN, *own]])
    numbers, before = count(1), 0.0
    band = model.extract.features.fmin, model.extract.features.fmax
    for outcome in outcomes:
        path = str(Path(outcome.path).absolute())
        yield _lines(
            [
                *(next(numbers), "Spectrogram 1", 1),
                *(f"{before + time:.3f}" for time in (event.start, event.end)),
                *(f"{hertz:.1f}" for hertz in band),
                *(path, f"{event.start:.3f}", model.classes[event.label]),
                *(event.probability, event.trigger, event.certificate)[: len(own)],
            ]
            for event in outcome.events
        )
        before += outcome.seconds or 0


def as_audacity(outcomes: Iterable[Outcome], model: Model) -> Iterator[bytes]:
    """The label track of one recording."""
    for outcome in outcomes:
        for event in outcome.events:
            yield f"{event.start:.6f}\t{event.end:.6f}\t{model.classes[event.label]}\n".encode()


FORMATS: dict[str, Format] = {
    "tsv": as_tsv,
    "json": as_json,
    "raven": as_raven,
    "audacity": as_audacity,
}
