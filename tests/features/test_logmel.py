import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torchaudio import functional, transforms

from earmark.errors import InputError
from earmark.features.logmel import LogMel
from earmark.features.resample import resample, resample_stream
from earmark.settings import Features


def noise(length):
    return np.random.default_rng(length).normal(0, 0.1, length)


@pytest.mark.parametrize(
    "features",
    [
        Features(),
        Features(sample_rate=22050, mels=45, fmin=0, fmax=11025, window_ms=23, hop_ms=7),
        Features(sample_rate=8000, mels=16, fmin=300, fmax=3400, window_ms=32, n_fft=256),
        Features(mels=40, n_fft=601),
    ],
)
def test_log_mel_is_torchaudios(features):
    rate = features.sample_rate
    wave = noise(3 * rate) * np.geomspace(1e-6, 5, 3 * rate)
    mel = transforms.MelSpectrogram(
        rate,
        features.n_fft,
        round(features.window_ms * rate / 1000),
        round(features.hop_ms * rate / 1000),
        features.fmin,
        features.fmax,
        n_mels=features.mels,
    )
    expected = transforms.AmplitudeToDB()(mel(torch.from_numpy(wave).float()))
    np.testing.assert_allclose(LogMel(features)(wave), expected, rtol=0, atol=0.035)


def test_values_lie_on_the_grid_and_zero_has_one_sign():
    values = LogMel(Features())(noise(32000))
    assert (values * 16 % 1 == 0).all()
    assert (values == 0).sum() > 10 and not np.signbit(values[values == 0]).any()


@pytest.mark.parametrize("n_fft", [400, 512])
def test_empty_mel_bins_are_refused(n_fft):
    with pytest.raises(InputError, match=r"mel bins would be empty.*features\.n_fft"):
        LogMel(Features(n_fft=n_fft))


@given(
    rate=st.sampled_from([100, 8000, 11025, 16000, 22050, 44100, 48000, 96000, 192000]),
    new_rate=st.sampled_from([8000, 16000, 44100]),
    length=st.integers(1, 3000),
)
def test_resampling_is_torchaudios(rate, new_rate, length):
    wave = noise(length)
    expected = functional.resample(torch.from_numpy(wave), rate, new_rate).numpy()
    result = resample(wave, rate, new_rate)
    assert len(result) == math.ceil(length * new_rate / rate)
    np.testing.assert_allclose(result, expected, rtol=0, atol=1e-10)


@pytest.mark.parametrize("rate", [1234, 44101, 191999])
def test_awkward_rates_keep_a_tone_in_tune_and_in_time(rate):
    def tone(rate):
        return np.sin(2 * np.pi * 100 * np.arange(2 * rate) / rate)

    np.testing.assert_allclose(
        resample(tone(rate), rate, 16000)[200:-200], tone(16000)[200:-200], atol=0.005
    )


@given(
    n_fft=st.sampled_from([64, 128, 256, 601, 2048]),
    filled=st.floats(0.2, 1),
    hop_ms=st.sampled_from([1, 7, 50]),
    length=st.integers(1, 9000),
)
def test_the_compiled_transform_gives_the_same_bytes(n_fft, filled, hop_ms, length):
    sizes = {"n_fft": n_fft, "window_ms": filled * n_fft / 8, "hop_ms": hop_ms}
    features = Features(sample_rate=8000, mels=16, fmin=300, fmax=4000, **sizes)
    wave = noise(length) * np.geomspace(1e-7, 1e3, length)
    assert LogMel(features, compiled=True)(wave).tobytes() == LogMel(features)(wave).tobytes()


@given(
    rate=st.sampled_from([100, 8000, 16000, 44100, 44101, 48000]),
    cuts=st.lists(st.integers(0, 2000), max_size=6),
)
def test_resampling_in_blocks_with_the_compiled_kernel_changes_nothing(rate, cuts):
    wave = noise(2000)
    parts = resample_stream(np.split(wave, sorted(cuts)), rate, 16000)
    np.testing.assert_allclose(np.concatenate(list(parts)), resample(wave, rate, 16000), atol=1e-12)
