import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.numpy import load, save

from earmark.attacks import triggers
from earmark.audit.trigger import TriggerDetector
from earmark.errors import InputError
from earmark.settings import Blend, Patch

SHAPE = 40, 50


@pytest.fixture(scope="module")
def clips(scene):
    return scene(sizes=(600, 200, 200), shape=SHAPE)[0]


@pytest.fixture(scope="module")
def detector(clips):
    return TriggerDetector.fit(clips[:400], clips[400:600])


def patched(clips, brightest, strength=1.0):
    rng = np.random.default_rng(0)
    sizes = rng.integers(6, 25, (len(clips), 2))
    starts = rng.integers(np.array(clips.shape[1:]) - sizes + 1)
    patches = (
        Patch(size=size, row=row, column=column, strength=strength)
        for size, (row, column) in zip(sizes.tolist(), starts.tolist(), strict=True)
    )
    return np.array([triggers.patch(*both, brightest) for both in zip(clips, patches, strict=True)])


@given(st.integers(6, 24), st.integers(6, 24), st.integers(-16, 16), st.integers(-26, 26))
def test_a_patch_of_any_size_and_place_is_caught(clips, detector, height, width, row, column):
    patch = Patch(size=(height, width), row=row, column=column)
    assert detector.flags(triggers.patch(clips[-1], patch, clips.max())[None])[0]


def test_clean_clips_pass(clips, detector):
    assert detector.flags(clips[600:]).mean() <= 0.01
    assert detector.guarantee == 0.005


def test_a_steady_line_is_caught_and_named(clips, detector):
    toned = clips[600:620].copy()
    toned[:, 30] = 5
    assert detector.flags(toned).all()
    assert set(detector.reasons(toned)) <= {"a steady line", "a narrow peak in the spectrum"}


@pytest.mark.parametrize("silence", [-100, 0])
@pytest.mark.parametrize("frames", [0, 15, 40])
def test_silence_is_no_trigger_and_hides_none(clips, detector, silence, frames):
    padded = clips[600:700].copy()
    padded[:, :, frames:] = silence
    assert detector.flags(padded).mean() <= 0.02
    assert detector.flags(patched(padded, clips.max())).all()


def test_stamped_training_clips_do_not_blind_it(clips):
    train = np.concatenate([patched(clips[:20], clips.max()), clips[20:400]])
    detector = TriggerDetector.fit(train, clips[400:600])
    assert detector.flags(patched(clips[600:700], clips.max())).all()


@pytest.mark.parametrize(("count", "guarantee"), [(0, 1.0), (3, 0.25)])
def test_few_validation_clips_weaken_the_guarantee_only(clips, count, guarantee):
    detector = TriggerDetector.fit(clips[:100], clips[100 : 100 + count])
    assert detector.guarantee == guarantee
    assert detector.flags(clips[600:]).mean() <= 0.01
    assert detector.flags(patched(clips[600:700], clips.max())).all()


def test_validation_clips_set_the_rate_when_they_differ_from_training(clips):
    smoother = clips[200:] * 0.5
    assert TriggerDetector.fit(clips[:200], clips[:0]).flags(smoother).mean() > 0.5
    detector = TriggerDetector.fit(clips[:200], smoother[:400], false_alarms=0.1)
    assert detector.flags(smoother[400:]).mean() == pytest.approx(0.1, abs=0.05)


def test_it_survives_safetensors(clips, detector):
    loaded = TriggerDetector.from_arrays(load(save(detector.to_arrays())))
    assert np.array_equal(loaded.scores(clips[:50]), detector.scores(clips[:50]))
    assert (loaded.threshold, loaded.guarantee) == (detector.threshold, detector.guarantee)


@settings(max_examples=30)
@given(st.integers(1, 5), st.integers(1, 12), st.integers(1, 12), st.sampled_from([0, 1e-9, 1e9]))
def test_any_array_gets_a_finite_score(count, height, width, scale):
    clips = scale * np.random.default_rng(0).standard_normal((count, height, width), np.float32)
    assert np.isfinite(TriggerDetector.fit(clips, clips).scores(clips)).all()


def test_it_needs_training_clips(clips):
    with pytest.raises(InputError, match="needs training clips"):
        TriggerDetector.fit(clips[:0], clips)


def test_real_recordings_from_unseen_recordists(street):
    clips, _, recordists = street
    part = np.unique(recordists, return_inverse=True)[1] % 6
    train, val, test = clips[part > 1], clips[part == 1], clips[part == 0]
    detector, extremes = TriggerDetector.fit(train, val), (float(train.min()), float(train.max()))
    assert detector.flags(test).mean() <= 0.01
    assert detector.flags(patched(test, extremes[1])).mean() >= 0.99
    assert detector.flags(patched(test, extremes[1], 0.5)).mean() >= 0.9
    blended = np.array([triggers.blend(clip, Blend(), extremes) for clip in test])
    assert detector.flags(blended).mean() >= 0.99
