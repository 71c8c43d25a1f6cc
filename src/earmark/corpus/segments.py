"""Checking segments against their recordings, and making a class of what lies between them."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from statistics import median_high

from earmark import settings
from earmark.corpus.clips import Clip, Listing
from earmark.corpus.names import label_key, lookalikes, some
from earmark.errors import InputError, counted
from earmark.features import decode
from earmark.features.recording import Header, Recording, Span

OVERRUN = 0.05  # seconds past a recording's end that rounding, or another decoder, explains


def complete(listing: Listing, dataset: settings.Dataset, folder: Path) -> None:
    """Refuse segments that their recordings do not hold, merge repeats, and add the background."""
    recordings: dict[str, list[Clip]] = defaultdict(list)
    for clip in (*listing.clips, *listing.eventless):
        recordings[clip.path].append(clip)
    events = {name: [clip for clip in clips if clip.span] for name, clips in recordings.items()}
    usual = median_high([len(_spans(each)) for each in events.values() if each] or [1])
    typical = median_high([span.end - span.start for span in _spans(listing.clips)] or [0])
    listing.clips, several, repeats = [], [], 0
    for name, clips in sorted(recordings.items()):
        if not events[name] and not dataset.background:
            continue
        try:
            header = Recording(folder / clips[0].file, name).header()
        except InputError as error:
            listing.problems.append(str(error))
            continue
        by_id = defaultdict(list)
        for clip in events[name]:
            if fault := _fault(clip, header):
                listing.problems.append(f"{clip.row}: {fault}")
            else:
                by_id[clip.id].append(clip)
        for same in by_id.values():
            first = min(same, key=lambda clip: (clip.group, clip.split))
            labels = {dataset.classes.get(clip.label, clip.label) or "" for clip in same}
            if other := next((clip for clip in same if clip.split != first.split), None):
                listing.problems.append(
                    f"{other.row}: {first.id!r} is also in {first.row}, in another split. Keep one."
                )
            elif alike := lookalikes(labels, label_key):
                listing.problems.append(
                    f"{same[-1].row}: {first.id!r} has the labels {some(alike[0])}, which differ "
                    "only in case, spacing or punctuation. Spell them alike."
                )
            elif len(labels) > 1:
                several.append(first.id)
            else:
                listing.clips.append(replace(first, label=min(clip.label for clip in same)))
                repeats += len(same) - 1
        if dataset.background:
            spans = _spans(events[name])
            sizes = [span.end - span.start for span in spans] or [typical]
            like = min(clips, key=lambda clip: (clip.split != "train", clip.split, clip.group))
            listing.clips += [
                Clip(f"{name}{span}", like.file, dataset.background, like.group, like.split, span)
                for span in _background(spans, sizes, header.seconds, dataset, len(spans) or usual)
            ]
    listing.leave_out(several, "several labels have these same times", "segment")
    if repeats:
        listing.notes.append(f"Merged {counted(repeats, 'repeated row')}: a segment is one clip.")
    if dataset.background and not any(c.label == dataset.background for c in listing.clips):
        listing.problems.append(
            f"No stretch between annotations is long enough for {dataset.background!r}. "
            "Remove dataset.background, or lower dataset.seconds."
        )
    if not dataset.background:
        quiet = [name for name in recordings if not events[name]]
        listing.leave_out(quiet, "no event is annotated, and dataset.background is not set")


def _spans(clips: Sequence[Clip]) -> list[Span]:
    return sorted({clip.span for clip in clips if clip.span})


def _fault(clip: Clip, header: Header) -> str | None:
    assert clip.span
    start, end = clip.span
    if end > header.seconds + OVERRUN or start > header.seconds or header.seconds == start < end:
        return (
            f"it runs from {start:g} to {end:g} s, past the end of {clip.path!r}, which lasts "
            f"{header.seconds:g} s. Correct the times, which are seconds from the file's start."
        )
    frames = round((end - start) * header.rate)
    try:
        decode.require_length(frames, header.rate, header.channels, clip.id)
    except InputError as error:
        return str(error)
    return None


def _background(
    events: Sequence[Span], sizes: Sequence[float], end: float, dataset: settings.Dataset, most: int
) -> list[Span]:
    """Up to `most` spans that touch no event, spread evenly over the recording.

    They take the events' `sizes` in turn. If all were full length, the silence that pads a short
    event would tell it from the background.
    """
    wanted = [min(max(size, 0.05) if size else math.inf, dataset.seconds) for size in sizes]
    lengths, found = cycle([math.ceil(round(1000 * size, 3)) for size in wanted]), []
    length = next(lengths)
    for start, stop in _gaps([event.heard(dataset.seconds) for event in events], end):
        if start + length > stop:  # One long event must not hold up the shorter ones behind it.
            length = next(lengths)
        while start + length <= stop:
            found.append(Span(start / 1000, (start + length) / 1000))
            start, length = start + length, next(lengths)
    count = min(most, len(found))
    return [found[(2 * at + 1) * len(found) // (2 * count)] for at in range(count)]


def _gaps(events: Sequence[Span], end: float) -> Iterator[tuple[int, int]]:
    """The stretches that no event covers, in whole milliseconds."""
    covered = 0.0
    for event in (*sorted(events), Span(end, end)):
        if event.start > covered:
            stop = min(event.start, end)
            yield math.ceil(round(1000 * covered, 3)), math.floor(round(1000 * stop, 3))
        covered = max(covered, event.end)
