import tracemalloc

import numpy as np
import pytest
import soundfile
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from earmark import files
from earmark.errors import DigestError, InputError
from earmark.features import build, decode, shards
from earmark.features.content import OnDisk
from earmark.features.recording import Recording, Span
from earmark.settings import Settings
from earmark.trust.store import Store

RATE = 8000
NOISE = np.random.default_rng(0).uniform(-0.5, 0.5, 40 * RATE)
SETTINGS = Settings(
    dataset={"kind": "folders", "path": ".", "seconds": 0.5}, attack={"victim": "a", "target": "b"}
)
times = st.integers(0, 4000).map(lambda centiseconds: centiseconds / 100)
spans = st.tuples(times, times).filter(lambda t: t[0] != t[1]).map(lambda t: Span(*sorted(t)))


@pytest.fixture
def wav(tmp_path):
    soundfile.write(path := tmp_path / "long.wav", NOISE, RATE)
    return path


@pytest.mark.parametrize("format", ["wav", "flac", "ogg", "m4a"])
def test_segments_are_slices_of_the_whole_whatever_the_others_are(tmp_path, phone, format):
    if format == "m4a":
        path = phone(NOISE, "ipod", "aac", RATE)
    else:
        soundfile.write(path := tmp_path / f"long.{format}", NOISE, RATE)
    whole, _ = decode.audio(path.read_bytes(), "long")
    recording = Recording(path, "long")
    assert recording.sha256() == files.sha256_file(path)

    @settings(max_examples=12, suppress_health_check=list(HealthCheck))
    @given(st.sets(spans, min_size=1, max_size=5))
    def check(wanted):
        found = {span: wave for span, wave, _ in recording.cut(wanted, 1.0)}
        assert found.keys() == wanted
        for (start, end), wave in found.items():
            np.testing.assert_array_equal(wave, whole[round(start * RATE) : round(end * RATE)])

    check()


@given(spans)
def test_an_id_gives_its_times_back(span):
    assert Span.in_id(f"a#t=1,2.wav{span}") == span
    assert Span.in_id(f"a{span}.wav") is None


def test_a_point_is_the_middle_of_its_clip(wav):
    whole, _ = decode.audio(wav.read_bytes(), "long")
    cuts = Recording(wav, "long").cut([Span(0.1, 0.1), Span(9, 9), Span(40, 40)], 1.0)
    for (_, wave, _), first in zip(cuts, (0, 68000, 316000), strict=True):
        np.testing.assert_array_equal(wave, whole[first : first + RATE])


def test_a_segment_past_the_end_is_refused(wav):
    with pytest.raises(InputError, match=r"long#t=39,41: the recording ends before that"):
        list(Recording(wav, "long").cut([Span(39, 41)], 1.0))


@pytest.mark.parametrize("at", [3, 400_000])
def test_only_the_hashed_bytes_are_decoded(wav, at):
    recording, data = Recording(wav, "long"), bytearray(wav.read_bytes())
    recording.sha256()
    data[at] ^= 1
    wav.write_bytes(data)
    with pytest.raises(DigestError, match="long has changed since it was hashed"):
        next(recording.cut([Span(24.9, 25.1)], 1.0))


def test_a_recording_over_the_limit_of_a_clip_is_never_held_whole(tmp_path):
    path = tmp_path / "long.wav"
    soundfile.write(path, np.zeros(1800 * RATE, np.int16), RATE)
    tracemalloc.start()
    recording = Recording(path, "long")
    recording.sha256()
    lengths = [len(w) for _, w, _ in recording.cut([Span(n, n + 9) for n in range(0, 1790, 8)], 1)]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert lengths == [9 * RATE] * 224
    assert peak < path.stat().st_size / 8


def test_a_segment_has_the_features_of_a_file_cut_at_its_times(wav, tmp_path, monkeypatch):
    hashed, honest = [], OnDisk.sha256
    monkeypatch.setattr(OnDisk, "sha256", lambda self: hashed.append(1) or honest(self))
    wanted = [Span(n / 4, n / 4 + (0.2, 2)[n % 2]) for n in range(150)]
    sources = {f"long.wav{span}": build.Source(str(wav), span) for span in wanted}
    store = Store(tmp_path / "store")

    built = build.update([], sources, SETTINGS, store, workers=1)

    assert (hashed, set(built.audio.values())) == ([1], {files.sha256_file(wav)})
    held = {k: f for s in built.shards for k, f in zip(s.audio, s.features, strict=True)}
    whole, extract = soundfile.read(wav)[0], build.extractor(SETTINGS)
    for span in wanted[7:9]:
        cut = decode.wav(whole[round(span.start * RATE) : round(span.end * RATE)], RATE)
        assert held[built.keys[f"long.wav{span}"]] == shards.feature_hash(extract(cut, "cut"))
    store.path(built.shards[0].sha256).unlink()
    assert build.update(built.shards, sources, SETTINGS, store, 1).shards == built.shards
    assert store.holds(built.shards[0].sha256)
