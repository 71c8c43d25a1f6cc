"""What `earmark init` hears in a sample of the clips: their lengths, their rates and their band."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from typing import Any, TypeVar

import numpy as np

from earmark.corpus.clips import Clip
from earmark.errors import InputError
from earmark.features import decode
from earmark.features.decode import Wave
from earmark.features.logmel import mel_filters
from earmark.features.recording import Header, Recording, Span
from earmark.settings import Features

LONGEST_SECONDS = 5.0

_OPENED_FILES = 1000
_HEARD_CLIPS = 200
_HEARD_IN_A_CLASS = 8
_HEARD_SECONDS = 10
_EARLY_SECONDS = 120  # A lossy recording is decoded from its start to reach a segment.
_RATES = 22050, 32000, 44100, 48000, 96000, 192000, 256000, 384000

T = TypeVar("T")


@dataclass
class Acoustics:
    """`features` holds the settings that must differ from the defaults, if any."""

    lengths: list[float] = field(default_factory=list)
    rates: Counter[int] = field(default_factory=Counter)
    features: dict[str, Any] = field(default_factory=dict)
    highest: float = 0.0  # in Hz, where the sound is above the default band
    problems: list[str] = field(default_factory=list)
    sampled: bool = False  # whether only some of the files were opened

    @property
    def seconds(self) -> float:
        """A clip length that holds nine clips in ten whole, within limits."""
        lengths = sorted(self.lengths) or [2.0]
        tenths = math.ceil(10 * lengths[math.ceil(0.9 * len(lengths)) - 1] - 0.1)
        return min(max(tenths / 10, 0.2), LONGEST_SECONDS)

    def lines(self) -> list[str]:
        """The lengths, what `seconds` cuts off, the sample rates and the band."""
        if not self.rates:
            return []
        lines, lengths, files = [], self.lengths, self.rates.total()
        if lengths:
            low, high = (f"{length:.3g}" for length in (min(lengths), max(lengths)))
            spread = f"{low} to {high} s, median {median(lengths):.3g} s"
            lines.append(f"Lengths: {f'all {low} s' if low == high else spread}.")
        cut = [length - self.seconds for length in lengths if length > self.seconds + 0.011]
        lines.append(
            f"Clips are cut to their loudest {self.seconds:g} s (dataset.seconds). That shortens "
            f"{_percent(len(cut) / len(lengths))} of them, and cuts off "
            f"{_percent(sum(cut) / sum(lengths))} of the audio."
            if cut
            else f"Nothing is cut off by the clip length of {self.seconds:g} s (dataset.seconds)."
        )
        rates = (f"{r:,} Hz ({_percent(n / files)})" for r, n in self.rates.most_common(5))
        used = Features(**self.features)
        lines.append(f"Sample rates: {', '.join(rates)}. Features reach {used.fmax:,.0f} Hz.")
        if self.features:
            lines.append(
                f"The sound reaches {self.highest:,.0f} Hz, above the usual band, so the config "
                f"sets features.sample_rate to {used.sample_rate} and fmax to {used.fmax:.0f}."
            )
        if self.sampled:
            lines.append(f"These figures are from {files:,} of the files.")
        return lines


def _percent(share: float) -> str:
    return "under 1%" if share < 0.01 else f"{share:.0%}"


def listen(folder: Path, clips: Sequence[Clip]) -> Acoustics:
    """Open up to a thousand of the files, and decode a few clips of each class."""
    names = {clip.file: clip.path for clip in clips}
    found, headers = Acoustics(sampled=len(names) > _OPENED_FILES), {}
    whole = not clips[0].span
    for file in _spread(list(names), _OPENED_FILES):
        try:
            header = Recording(folder / file, names[file]).header()
            frames = round(header.seconds * header.rate) if whole else 0
            decode.require_length(frames, header.rate, header.channels, names[file])
            headers[file] = header
        except InputError as error:
            found.problems.append(str(error))
    found.rates.update(header.rate for header in headers.values())
    by_class = defaultdict(list)
    for clip in clips:
        if clip.file in headers:
            start, end = clip.span or (0, headers[clip.file].seconds)
            found.lengths += [end - start] if end > start else []
            by_class[clip.label].append(clip)
    most = max(1, min(_HEARD_IN_A_CLASS, _HEARD_CLIPS // max(len(by_class), 1)))
    for members in by_class.values():
        early = [clip for clip in members if not clip.span or clip.span.start < _EARLY_SECONDS]
        heard = _spread(early, most) or members[:1]
        tops = [_high_sound(folder, clip, headers[clip.file]) for clip in heard]
        if 2 * sum(map(bool, tops)) >= len(tops):
            found.highest = max(found.highest, *tops)
    if found.highest:
        found.features = _features_up_to(found.highest, max(found.rates))
    return found


def _spread(items: Sequence[T], most: int) -> list[T]:
    count = min(most, len(items))
    return [items[at * len(items) // count] for at in range(count)]


def _high_sound(folder: Path, clip: Clip, header: Header) -> float:
    """The top of a clip's sound in Hz, if the sound lies above the default band. Otherwise 0."""
    start, end = clip.span or (0.0, header.seconds)
    if header.rate > 2.1 * Features().fmax:
        with suppress(InputError):  # The first run lists every clip that does not decode.
            span = Span(start, min(end, start + _HEARD_SECONDS))
            ((_, wave, rate),) = Recording(folder / clip.file, clip.path).cut([span], 1.0)
            return _top_frequency(wave, rate)
    return 0.0


def _top_frequency(wave: Wave, rate: int) -> float:
    """It goes by each frequency's loudest moment, as calls are brief and rumble is not."""
    size = 2 ** math.ceil(math.log2(rate / 200))
    frames = np.pad(wave, (0, -len(wave) % size)).reshape(-1, size) * np.hanning(size)
    peaks = (np.abs(np.fft.rfft(frames)) ** 2).max(axis=0)
    hertz = np.fft.rfftfreq(size, 1 / rate)
    above = hertz > Features().fmax
    high, usual = peaks[above].max(), peaks[~above & (hertz > 1000)].max()
    if high <= max(4 * usual, peaks.max() / 100):
        return 0.0
    audible = peaks >= max(high / 100, min(10 * float(np.median(peaks)), high))
    return float(hertz[above & audible].max())


def _features_up_to(hertz: float, native: int) -> dict[str, Any]:
    """The lowest usual rate that holds `hertz` clear of the resampler's roll-off."""
    rate = min(next((rate for rate in _RATES if rate >= 2.5 * hertz), _RATES[-1]), native)
    values = {"sample_rate": rate, "fmax": rate // 2, "n_fft": 2 ** math.ceil(math.log2(rate / 40))}
    while True:
        with suppress(InputError):  # The lowest mel bins are too narrow for this FFT.
            mel_filters(Features(**values))
            return values
        values["n_fft"] *= 2
