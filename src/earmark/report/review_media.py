"""The review page's pictures and sounds, small enough that hundreds of clips load at once."""

import io
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import soundfile
from numpy.typing import NDArray
from PIL import Image

from earmark.errors import EarmarkError
from earmark.features.decode import Wave
from earmark.features.extract import Extractor
from earmark.features.resample import resample
from earmark.report.markup import embedded
from earmark.report.review_source import Source
from earmark.trust.manifest import Sample

LOSSLESS_SAMPLES = 20_000_000  # a page with more sound than this holds it as MP3
MOST_SECONDS, SHORTEST_EXCERPT = 6000, 2  # with more again, it holds each clip's loudest part
MOST_ROWS, MOST_COLUMNS = 256, 512
_RATES = 8000, 16000, 22050, 24000, 32000, 44100, 48000  # that MP3 has and every browser plays
_SHADES = 64
# From black through purple and orange to pale yellow, as the report's spectrograms are.
_COLOURS = "000004", "1d1147", "51127c", "832681", "b73779", "e75263", "fc8961", "fec488", "fcfdbf"


def picture(clip: NDArray[Any]) -> bytes:
    """A PNG with row 0 at the bottom. Where values must share a pixel, the brightest shows."""
    values = clip.astype(np.float32)
    for axis, most in enumerate((MOST_ROWS, MOST_COLUMNS)):
        size = values.shape[axis]
        values = np.maximum.reduceat(values, range(0, size, math.ceil(size / most)), axis)
    # A few very quiet values would otherwise take most of the colours.
    darkest, brightest = np.quantile(values, [0.02, 1])
    shades = ((values[::-1] - darkest) / (brightest - darkest or 1)).clip(0, 1) * (_SHADES - 1)
    stops = np.array([list(bytes.fromhex(colour)) for colour in _COLOURS])
    places = np.linspace(0, len(stops) - 1, _SHADES)
    palette = np.transpose([np.interp(places, range(len(stops)), each) for each in stops.T])
    image, png = Image.fromarray(shades.round().astype(np.uint8, order="C")), io.BytesIO()
    image.putpalette(palette.round().astype(np.uint8).tobytes())
    image.save(png, "PNG", compress_level=3)
    return png.getvalue()


def _flac(wave: Wave, rate: int) -> bytes:
    soundfile.write(file := io.BytesIO(), wave, rate, "PCM_16", format="FLAC")
    return file.getvalue()


def _mp3(wave: Wave, rate: int) -> bytes:
    import av  # Unlike libsndfile, it can ask for the encoder's quick mode.

    frame = av.AudioFrame.from_ndarray(wave[None].astype(np.float32), "flt", "mono")
    frame.sample_rate = rate
    with av.open(file := io.BytesIO(), "w", "mp3") as container:
        options = {"compression_level": "7", "b": "32000" if rate <= 24_000 else "64000"}
        stream = container.add_stream("mp3", rate, options, layout="mono")
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return file.getvalue()


class Media:
    """A picture and a sound of each clip, as data: addresses, with "" for one that is missing.

    Only those `beside` the clips under review, and dropped clips, may lack one: an approved
    clip's file may be gone, and a clip is often dropped because it cannot be read.
    """

    def __init__(
        self, source: Source, reviewed: Sequence[Sample], beside: Sequence[Sample]
    ) -> None:
        self._source, settings = source, source.settings
        self.has_sound = source.has_sound
        self._places = {sample: at for at, sample in enumerate(dict.fromkeys([*reviewed, *beside]))}
        self._rate = next((r for r in _RATES if r >= settings.features.sample_rate), _RATES[-1])
        self.seconds, count = settings.dataset.seconds, len(self._places) or 1
        each = max(SHORTEST_EXCERPT, MOST_SECONDS // count)
        self.excerpt = each if source.has_sound and each < self.seconds else None
        self.lossy = source.has_sound and count * self.seconds * self._rate > LOSSLESS_SAMPLES
        self._cutter = Extractor(settings.features, self.excerpt or self.seconds)
        needed = {sample for sample in reviewed if sample.feature_sha256}
        self.files = [self._read(sample, sample in needed) for sample in self._places]

    def of(self, sample: Sample) -> dict[str, Any]:
        """The sample's id and label, and the place of its picture and sound in `files`."""
        return {"id": sample.id, "label": sample.label, "media": self._places[sample]}

    def _read(self, sample: Sample, needed: bool) -> dict[str, str]:
        found = {"picture": "", "sound": ""}
        try:
            found["picture"] = embedded(picture(self._source.features(sample)), "image/png")
            if self._source.has_sound:
                found["sound"] = self._sound(sample)
        except EarmarkError:
            if needed:
                raise
        return found

    def _sound(self, sample: Sample) -> str:
        rate = self._source.settings.features.sample_rate
        wave = resample(self._cutter.fit(self._source.sound(sample), rate), rate, self._rate)
        loud = wave * 0.9 / (np.abs(wave).max() or 1)
        if self.lossy:
            return embedded(_mp3(loud, self._rate), "audio/mpeg")
        return embedded(_flac(loud, self._rate), "audio/flac")
