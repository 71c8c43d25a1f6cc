import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from earmark.audit.certify import ABSTAIN, bands, gaussian
from earmark.errors import InputError


def half_space(clips):
    """Smoothing leaves this classifier as it is, so the radius is the distance to its plane."""
    return (clips.sum((1, 2)) > 0).astype(np.intp)


def at_distance(distance):
    return np.full((2, 2), distance / 2, np.float32)


@pytest.mark.parametrize("distance", [-0.6, 0.2, 1.0])
def test_the_radius_approaches_the_exact_one_from_below(distance):
    rng = np.random.default_rng(0)
    answer, radius = gaussian(half_space, at_distance(distance), 2, 0.5, 50_000, 0.001, rng)
    assert answer == (distance > 0)
    assert abs(distance) - 0.04 < radius <= abs(distance)


def test_the_radius_is_too_large_about_alpha_of_the_time():
    rng = np.random.default_rng(0)
    radii = [gaussian(half_space, at_distance(0.4), 2, 0.5, 200, 0.1, rng)[1] for _ in range(600)]
    assert 0.03 < np.mean(np.array(radii) > 0.4) <= 0.1


def test_a_clip_on_the_boundary_abstains():
    rng = np.random.default_rng(0)
    assert gaussian(half_space, at_distance(0), 2, 0.5, 500, 0.001, rng) == (ABSTAIN, 0.0)


def test_the_number_of_draws_caps_the_radius():
    _, radius = gaussian(half_space, at_distance(99), 2, 0.5, 500, 0.001, np.random.default_rng(0))
    assert radius == pytest.approx(0.5 * stats.norm.ppf(0.001 ** (1 / 500)))


def brightest_row(crops):
    return crops.max(2).argmax(1)


def unseated(clip, band, width, prediction):
    """Does any patch of this width, which takes over every band it touches, change the vote?"""
    attacked = []
    for start, rival in itertools.product(range(clip.shape[1] - width + 1), range(3)):
        attacked.append(clip.copy())
        attacked[-1][rival, start : start + width] = 99
    return (bands(brightest_row, np.array(attacked), 3, band)[0] != prediction).any()


@given(
    st.lists(st.sampled_from([0, 1, 1, 1, 1, 2]), min_size=1, max_size=12),
    st.integers(2, 5),
    st.integers(0, 4),
)
def test_no_patch_of_the_certified_width_wins_and_a_wider_one_does(votes, band, spare):
    frames = np.repeat(np.eye(3, dtype=np.float32)[votes].T, band, axis=1)
    clip = np.pad(frames, ((0, 0), (0, spare % band)))
    (prediction,), (width,) = bands(brightest_row, clip[None], 3, band)
    assert prediction == np.bincount(votes).argmax()
    assert not unseated(clip, band, width, prediction)
    assert unseated(clip, band, width + 1, prediction)


def test_twelve_unanimous_bands_of_sixteen_frames():
    clips = np.zeros((2, 3, 201), np.float32)
    clips[0, 0] = clips[1, 2] = 1
    predictions, widths = bands(brightest_row, clips, 3, 16)
    # Class 0 wins a 6 to 6 tie, and class 2 loses it.
    assert (predictions.tolist(), widths.tolist()) == ([0, 2], [81, 65])


def test_a_band_wider_than_the_clip_is_refused():
    with pytest.raises(InputError, match=r"Lower certify\.band"):
        bands(brightest_row, np.zeros((1, 3, 10), np.float32), 3, 16)
