"""How many planted copies the search for near-duplicates finds, and what else it lists."""

import io

import numpy as np
import soundfile
from scipy.signal import resample_poly

from benchmarks.corpora import Corpus
from earmark.audit.duplicates import Fingerprints, find_duplicates

EACH = 30


def _file(wave: np.ndarray, rate: int, form: str = "WAV", **options) -> bytes:
    data = io.BytesIO()
    soundfile.write(data, wave, rate, format=form, **options)
    return data.getvalue()


def _half(wave: np.ndarray) -> int:
    return len(wave) // 2 - 37  # Not a whole number of frames.


CHANGES = {
    "Vorbis": lambda wave, rate: _file(wave, rate, "OGG", compression_level=0.8),
    "MP3": lambda wave, rate: _file(wave, rate, "MP3", compression_level=0.7),
    "resampled": lambda wave, rate: _file(resample_poly(wave, 11025, rate), 11025),
    "−20 dB": lambda wave, rate: _file(wave / 10, rate),
    "second half": lambda wave, rate: _file(wave[_half(wave) :], rate),
    "rolled by half": lambda wave, rate: _file(np.roll(wave, _half(wave)), rate),
}


def found(corpus: Corpus) -> dict[str, float]:
    """The share found of each kind of copy, and the share of clips listed with another group's."""
    count, copies = len(corpus.clips), []
    sources = np.random.default_rng(1).permutation(count)[: EACH * len(CHANGES)]
    for source, change in zip(sources, np.repeat(list(CHANGES), EACH), strict=True):
        wave, rate = soundfile.read(io.BytesIO(corpus.audio[source]))
        wave = wave[: np.flatnonzero(np.abs(wave) > 1e-4)[-1] + 1]  # less any padding
        copies.append(corpus.extract(CHANGES[change](wave, rate), change))
    listed = find_duplicates(Fingerprints.of(np.concatenate([corpus.features, copies])))
    pairs = {(first, second) for first, second, _ in listed}
    hits = np.reshape(
        [(source, count + at) in pairs for at, source in enumerate(sources)], (-1, EACH)
    )
    own = [pair for pair in pairs if pair[1] < count]
    apart = [pair for pair in own if corpus.groups[pair[0]] != corpus.groups[pair[1]]]
    return {
        **dict(zip(CHANGES, hits.mean(1), strict=True)),
        "all copies": hits.mean(),
        "own clips listed": len(np.unique(own)) / count,
        "across groups": len(np.unique(apart)) / count,
    }
