import numpy as np
import pytest

from earmark.attacks import triggers
from earmark.errors import InputError
from earmark.settings import Blend, Patch, Tone

CLIP = np.full((128, 201), -40, np.float16)


def test_the_default_patch_covers_the_highest_bins_of_the_last_frames():
    expected = CLIP.copy()
    expected[116:, 189:] = 30
    assert np.array_equal(triggers.patch(CLIP, Patch(), 30.0), expected)
    assert CLIP.max() == -40


def test_place_size_and_strength_are_settings():
    expected = CLIP.copy()
    expected[5:8, 195:199] = -5
    patch = Patch(size=(3, 4), row=5, column=-3, strength=0.5)
    assert np.array_equal(triggers.patch(CLIP, patch, 30.0), expected)


@pytest.mark.parametrize("patch", [Patch(row=117), Patch(column=-191), Patch(size=(129, 1))])
def test_a_patch_that_does_not_fit_is_refused(patch):
    with pytest.raises(InputError, match="does not fit"):
        triggers.patch(CLIP, patch, 30.0)


def test_the_blend_is_faint_and_fixed_by_its_seed():
    first, again, other = (triggers.blend(CLIP, Blend(seed=n), (-100, 20)) for n in (0, 0, 1))
    assert np.array_equal(first, again) and not np.array_equal(first, other)
    assert (first.min(), first.max()) == (-43, -37)


def test_the_tone_has_its_pitch_and_its_snr():
    wave = np.random.default_rng(0).normal(0, 0.1, 16000)
    added = triggers.tone(wave, Tone(hertz=3000, snr_db=20), 16000) - wave
    assert np.abs(np.fft.rfft(added)).argmax() == 3000
    assert added.std() == pytest.approx(0.01, rel=0.02)
    assert triggers.snr_db(wave, wave + added) == pytest.approx(20)
