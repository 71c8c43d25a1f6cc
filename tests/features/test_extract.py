import io
import os
import platform
import subprocess
import sys

import numpy as np
import pytest
import soundfile
import torch
from hypothesis import given
from hypothesis import strategies as st
from torchaudio import transforms

from earmark.features.extract import Extractor
from earmark.settings import Features

HASH_FOLDER = """
import hashlib, pathlib, sys
from earmark.corpus import demo
from earmark.features.extract import Extractor
from earmark.settings import Features
extract = Extractor(Features(), 1.0)
folder = pathlib.Path(sys.argv[1])
demo.write(folder, 40, 1.5, 0, rate=44100, channels=2)
for path in sorted(folder.rglob("*.wav")):
    print(hashlib.sha256(extract(path.read_bytes(), path.name)).hexdigest())
assert not {"torch", "scipy", "numba"} & set(sys.modules)
"""


@pytest.fixture(scope="module")
def extract():
    return Extractor(Features(), 2.0)


def wav(samples, rate=16000):
    file = io.BytesIO()
    soundfile.write(file, samples, rate, format="WAV")
    return file.getvalue()


def noise(*shape):
    return np.random.default_rng(shape).normal(0, 0.1, shape)


def assert_close_to_torchaudio(extract, data):
    samples, rate = soundfile.read(io.BytesIO(data), dtype="float32", always_2d=True)
    wave = transforms.Resample(rate, 16000)(torch.from_numpy(samples).mean(1))
    mel = transforms.MelSpectrogram(16000, 1024, 400, 160, 20, 8000, n_mels=128)
    expected = transforms.AmplitudeToDB()(mel(wave)).numpy()
    # Further down, torchaudio's float32 rounding is what differs.
    audible = expected > expected.max(axis=0) - 80
    assert audible.mean() > 0.8
    assert abs(extract(data, "clip") - expected)[audible].max() < 0.05


@pytest.mark.parametrize(("rate", "channels"), [(48000, 2), (44100, 1), (16000, 1), (8000, 5)])
def test_features_are_torchaudios(extract, rate, channels):
    assert_close_to_torchaudio(extract, wav(noise(2 * rate, channels), rate))


def test_features_of_real_recordings_are_torchaudios(real_data):
    paths = sorted((real_data / "street-vehicles").rglob("*.flac"))[::25]
    assert paths
    for path in paths:
        extract = Extractor(Features(), soundfile.info(path).duration)
        assert_close_to_torchaudio(extract, path.read_bytes())


@given(
    rate=st.sampled_from([1, 99, 1234, 8000, 16000, 44101, 192000]),
    frames=st.integers(1, 30000),
    channels=st.integers(1, 7),
)
def test_any_clip_gives_finite_features_of_one_shape(extract, rate, frames, channels):
    data = wav(noise(min(frames, 600 * rate), channels), rate)
    features = extract(data, "clip")
    assert (features.shape, features.dtype) == ((128, 201), np.float16)
    assert features.flags.c_contiguous and np.isfinite(features).all()
    np.testing.assert_array_equal(features, extract.spectrogram(extract.waveform(data, "clip")))


def test_silence_is_the_floor(extract):
    assert (extract(wav(np.zeros(80000)), "clip") == -100).all()


def test_a_short_clip_is_followed_by_silence(extract):
    wave = extract.waveform(wav(np.full(1000, 0.5)), "clip")
    np.testing.assert_array_equal(wave, np.repeat([0.5, 0], [1000, 31000]))


@pytest.mark.parametrize("rate", [16000, 22050])
@pytest.mark.parametrize(("at", "found"), [(0.3, 0.3), (4.2, 1.0), (7.77, 1.0), (9.8, 1.8)])
def test_a_long_clip_is_cut_around_its_loudest_event(extract, rate, at, found):
    time = np.arange(10 * rate) / rate
    event = 0.8 * np.cos(2000 * (time - at)) * np.exp(-(((time - at) / 0.02) ** 2))
    wave = extract.waveform(wav(noise(len(time)) / 100 + event, rate), "clip")
    assert wave.argmax() / 16000 == pytest.approx(found, abs=0.02)


def test_a_result_is_untouched_by_the_clips_before_and_after(extract):
    quiet, loud = wav(noise(5000) / 100), wav(noise(90000), 44100)
    extract(loud, "before")
    features = extract(quiet, "clip")
    extract(loud, "after")
    assert features.tobytes() == Extractor(Features(), 2.0)(quiet, "clip").tobytes()


def test_arrays_pass_through_unchanged():
    values, file = noise(20, 30).astype(np.float32), io.BytesIO()
    np.save(file, values)
    result = Extractor(Features(), 2.0, arrays=True)(file.getvalue(), "a.npy")
    assert result.tobytes() == values.tobytes()


@pytest.mark.skipif(platform.machine() != "x86_64", reason="names x86 kernels")
def test_the_demos_feature_hashes_do_not_depend_on_threads_or_cpu_kernels(tmp_path):
    def hashes(**variables):
        command = [sys.executable, "-c", HASH_FOLDER, tmp_path]
        return subprocess.check_output(command, env=os.environ | variables).split()

    newest = hashes(OPENBLAS_NUM_THREADS="2")
    assert len(set(newest)) == 40
    assert newest == hashes(
        OPENBLAS_NUM_THREADS="1",
        OPENBLAS_CORETYPE="Nehalem",
        NPY_DISABLE_CPU_FEATURES="X86_V3 X86_V4 AVX512_ICL AVX512_SPR",
    )
