"""Times in seconds, as annotators and their spreadsheets write them."""

import re
from collections.abc import Iterable

from earmark.corpus.contents import RowError
from earmark.features.recording import Span

_LATEST = 1e8  # seconds: three years
_PLAIN = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_CLOCK = re.compile(r"(?:(\d{1,6}):)?(\d{1,6}):([0-5]?\d(?:[.,]\d+)?)")
_EITHER = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")  # a decimal, or a number of thousands
_GROUPED = re.compile(r"[1-9]\d{0,2}([.,' \u00a0\u202f])\d{3}(?:\1\d{3})*((?!\1)[.,]\d+)?")
_UNIT = re.compile(r"\s*(s|secs?|seconds?)$")


class Times:
    """Reads the time cells of one file, whose other cells show what `1,234` means in it."""

    def __init__(self, cells: Iterable[str]) -> None:
        clear = (_UNIT.sub("", cell.strip()) for cell in cells)
        marks = (re.search(r"([.,])\d+$", cell) for cell in clear if not _EITHER.fullmatch(cell))
        self._marks = {mark[1] for mark in marks if mark}

    def seconds(self, cell: str) -> float:
        """A time such as `75.5`, `75,5` or `1:15.5`, to the microsecond."""
        text = _UNIT.sub("", cell.strip()).replace("−", "-")
        if clock := _CLOCK.fullmatch(text):
            hours, minutes, rest = (float(part.replace(",", ".")) for part in clock.groups("0"))
            return round(3600 * hours + 60 * minutes + rest, 6)
        if either := _EITHER.fullmatch(text):
            if (self._marks or {"."}) != {either[1]}:
                whole, part = text.split(either[1])
                raise RowError(
                    f"the time {cell!r} could be {whole}.{part} s or {whole}{part} s. Write times "
                    "with a decimal point, and with no separator for thousands."
                )
        elif grouped := _GROUPED.fullmatch(text):
            text = text.replace(grouped[1], "")
        text = text.replace(",", ".")
        if not _PLAIN.fullmatch(text) or abs(float(text)) > _LATEST:
            raise RowError(f"{cell!r} is not a time. Write seconds, such as 75.5 or 1:15.5.")
        return round(float(text), 6) + 0.0


def span(start: float, end: float, points: bool) -> Span:
    """Checked times. Equal ones are allowed where the format has `points`."""
    if start < 0:
        raise RowError(f"it starts at {start:g} s, before the recording. Correct the time.")
    if end < start:
        raise RowError(
            f"its times are reversed: it ends at {end:g} s, before it starts at {start:g} s. "
            "Correct or swap them."
        )
    if end == start and not points:
        raise RowError(f"it starts and ends at {start:g} s. Give it a length or remove the row.")
    return Span(round(start, 6), round(end, 6))
