import subprocess
import sys

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from earmark.errors import InputError
from earmark.features import decode
from earmark.features.recording import Recording

RATE = 48000
TONE = 0.4 * np.sin(2 * np.pi * 440 * np.arange(RATE) / RATE)
FORMATS = [
    ("ipod", "aac"),
    ("ipod", "alac"),
    ("3gp", "aac"),
    ("adts", "aac"),
    ("caf", "adpcm_ima_qt"),
    ("webm", "libopus"),
]


@pytest.mark.parametrize(("container", "codec"), FORMATS)
def test_what_phones_write_decodes(phone, container, codec):
    path = phone(np.stack([TONE, TONE / 2], 1), container, codec, RATE)
    wave, rate = decode.audio(path.read_bytes(), "clip")
    assert (rate, len(wave) / rate) == (RATE, pytest.approx(1, abs=0.05))
    assert abs(np.fft.rfft(wave, RATE)).argmax() == 440
    assert wave.std() == pytest.approx(0.75 * TONE.std(), rel=0.05)
    assert Recording(path, "clip").header() == (pytest.approx(1, abs=0.05), RATE, 2)


def test_amr_decodes():
    frames = np.random.default_rng(0).integers(0, 256, (50, 32), np.uint8)
    frames[:, 0] = 0x3C  # 20 ms at 12.2 kbit/s
    wave, rate = decode.audio(b"#!AMR\n" + frames.tobytes(), "clip")
    assert (rate, len(wave)) == (8000, 8000)
    assert wave.std() > 0


@pytest.mark.parametrize("missing", [10, 34 * 44])
@pytest.mark.parametrize(("container", "codec"), FORMATS)
def test_a_cut_file_is_refused(phone, container, codec, missing):
    data = phone(TONE, container, codec, RATE).read_bytes()
    with pytest.raises(InputError, match="clip: the audio is truncated"):
        decode.audio(data[:-missing], "clip")


def test_a_browsers_recording_states_no_length(phone):
    path = phone(TONE, "webm", "libopus", RATE, live="1")
    assert len(decode.audio(path.read_bytes(), "clip")[0]) == pytest.approx(RATE, abs=1000)
    assert Recording(path, "clip").header().seconds == pytest.approx(1, abs=0.05)


def test_a_playlist_is_not_followed(phone, monkeypatch):
    path = phone(TONE, "adts", "aac", RATE)
    monkeypatch.chdir(path.parent)
    hls = f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{path}\n#EXT-X-ENDLIST\n"
    for playlist in (hls, f"ffconcat version 1.0\nfile {path.name}\n"):
        with pytest.raises(InputError, match="not audio"):
            decode.audio(playlist.encode(), "clip")


def test_a_container_that_is_not_listed_is_refused(phone):
    with pytest.raises(InputError, match="not audio"):
        decode.audio(phone(TONE, "mpegts", "aac", RATE).read_bytes(), "clip")


@pytest.mark.parametrize(("container", "codec"), FORMATS)
def test_damage_gives_finite_values_or_a_message(phone, container, codec):
    whole = phone(TONE[:4800], container, codec, RATE).read_bytes()

    @settings(max_examples=25, suppress_health_check=list(HealthCheck))
    @given(st.dictionaries(st.integers(0, len(whole) - 1), st.integers(0, 255), max_size=6))
    def check(changes):
        data = bytes(changes.get(at, byte) for at, byte in enumerate(whole))
        try:
            assert np.isfinite(decode.audio(data, "x")[0]).all()
        except InputError as error:
            assert str(error).startswith("x: ") and "\n" not in str(error)

    check()


def test_pyav_is_imported_only_when_needed():
    code = (
        "import sys, numpy; from earmark.features import decode; import earmark.corpus.reading;"
        "decode.audio(decode.wav(numpy.zeros(9), 8000), 'x'); assert 'av' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
