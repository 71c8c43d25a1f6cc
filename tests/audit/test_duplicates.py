import io

import numpy as np
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import resample_poly

from earmark.audit import duplicates
from earmark.audit.duplicates import Fingerprints, find_duplicates
from earmark.features.extract import Extractor
from earmark.settings import Features

EXTRACT = Extractor(Features(), 1.0)


def features(wave, rate, form="WAV"):
    data = io.BytesIO()
    soundfile.write(data, wave, rate, format=form)
    return EXTRACT(data.getvalue(), "clip")


def pairs(clips):
    return {
        (first, second) for first, second, _ in find_duplicates(Fingerprints.of(np.array(clips)))
    }


@settings(max_examples=15)
@given(st.integers(0, 8000), st.floats(0.02, 2), st.sampled_from(["WAV", "OGG", "MP3"]))
def test_a_shifted_re_encoded_copy_of_noise_is_found_and_other_noise_is_not(shift, gain, form):
    noise = np.random.default_rng(shift).normal(0, 0.05, (4, 24000))
    copy = features(gain * noise[1, shift : shift + 16000], 16000, form)
    assert pairs([*(features(each[:16000], 16000) for each in noise), copy]) == {(1, 4)}


def test_steady_tones_and_silence_match_only_their_exact_copies():
    tones = [
        0.3 * np.sin(2 * np.pi * hertz * np.arange(16000) / 16000) for hertz in (400, 400, 500, 630)
    ]
    clips = [features(wave, 16000) for wave in (*tones[:3], np.zeros(16000), tones[3][:4000])]
    assert pairs(clips) == {(0, 1)}


@settings(max_examples=25)
@given(st.tuples(st.integers(1, 200), st.integers(1, 40)))
def test_unrelated_arrays_of_any_shape_are_not_listed(shape):
    clips = np.random.default_rng(0).standard_normal((30, *shape), np.float32)
    assert pairs([*clips, clips[3]]) == {(3, 30)}


def test_the_comparisons_grow_about_linearly():
    def comparisons(count):
        rng = np.random.default_rng(0)
        bits = rng.integers(2**duplicates.BANDS, size=(count, 50), dtype=np.uint64)
        prints = Fingerprints(bits, np.ones(bits.shape, bool), duplicates.BANDS, [])
        return sum(len(early) for early, _ in duplicates._equal_patches(prints))

    assert 0 < comparisons(8000) < 16 * comparisons(1000)


def test_copies_of_real_words_are_found_among_other_takes_by_the_same_speaker(real_data):
    waves = [soundfile.read(path)[0] for path in sorted(real_data.glob("spoken-digits/[17]_[jt]*"))]
    changes = [
        lambda wave: features(wave, 8000, "OGG"),
        lambda wave: features(resample_poly(wave, 441, 160), 22050),
        lambda wave: features(np.roll(wave, len(wave) // 2) / 2, 8000),
    ]
    copies = [changes[index % 3](wave) for index, wave in enumerate(waves[::2])]
    found = pairs([*(features(wave, 8000) for wave in waves), *copies])
    planted = {(2 * index, len(waves) + index) for index in range(len(copies))}
    assert len(found & planted) >= 0.95 * len(planted)
    assert len(found - planted) <= 0.005 * len(waves)
