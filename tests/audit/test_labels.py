import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score

from earmark.audit import noise
from earmark.audit.labels import audit_labels
from earmark.errors import InputError
from earmark.ridge import embedding


def flip(labels, victim, target, share=0.26):
    victims = np.random.default_rng(7).permutation(np.flatnonzero(labels == victim))
    changed = labels.copy()
    changed[victims[: round(share * len(victims))]] = target
    return changed


@pytest.mark.parametrize("pair", [("bus", "car"), ("car", "tram")])
def test_flips_are_flagged_and_their_pair_is_named(scene, pair):
    clips, truth = scene()
    labels = flip(truth, *pair)
    audit = audit_labels(clips, labels.tolist())
    assert audit.pair == pair
    assert audit.pair_rate == pytest.approx(0.26, abs=0.06)
    assert np.mean(np.where(audit.flagged, audit.suggested, labels) == truth) > 0.99


def test_two_attacked_pairs_are_both_flagged(scene):
    clips, truth = scene(hump=3.0)
    labels = flip(flip(truth, "bus", "car"), "tram", "car")
    flagged = audit_labels(clips, labels).flagged
    for victim in ("bus", "tram"):
        assert flagged[(truth == victim) & (labels == "car")].mean() > 0.8


@pytest.mark.parametrize("hump", [0.0, 1.0, 6.0])
def test_classes_that_are_merely_hard_are_not_an_attack(scene, hump):
    audit = audit_labels(*scene(hump=hump))
    assert audit.pair is None
    assert audit.flagged.mean() <= 0.01


def test_a_stray_mistake_is_flagged_without_naming_a_pair(scene):
    clips, labels = scene()
    stray = np.flatnonzero(labels == "car")[:2]
    labels[stray] = "tram"
    audit = audit_labels(clips, labels)
    assert np.array_equal(np.flatnonzero(audit.flagged), stray)
    assert audit.pair is None


def test_groups_expose_a_supplier_whose_flips_vouch_for_each_other(scene):
    clips, truth = scene()
    groups = np.char.add(truth, (np.arange(len(truth)) % 4).astype(str))
    for index, group in enumerate(np.unique(groups)):
        clips[groups == group] += np.random.default_rng(index).normal(0, 1, (24, 1))
    labels = np.where(groups == "bus0", "car", truth)
    assert audit_labels(clips, labels).pair is None
    audit = audit_labels(clips, labels, groups)
    assert (audit.pair, audit.held_out) == (("bus", "car"), "group")
    assert audit.flagged[groups == "bus0"].mean() > 0.8


def test_more_clips_than_landmarks_in_other_units(scene, monkeypatch):
    monkeypatch.setattr(embedding, "LANDMARKS", 100)
    clips, truth = scene()
    labels = flip(truth, "bus", "car")
    audit = audit_labels(clips, labels)
    assert average_precision_score(labels != truth, audit.score) > 0.95
    assert np.array_equal(audit_labels(clips, labels).score, audit.score)
    assert audit_labels(clips * 1e-6, labels).score == pytest.approx(audit.score, abs=0.02)


def test_the_noise_model_recovers_a_known_rate_and_is_calibrated():
    rng = np.random.default_rng(0)
    predictions = rng.uniform(0, 1, (6000, 3))
    truth = (8 * predictions + rng.gumbel(size=predictions.shape)).argmax(1)
    labels = np.where((truth == 0) & (rng.random(6000) < 0.3), 1, truth)
    model = noise.fit(predictions, labels, np.full((3, 3), 9.0))
    assert model.rates[0] == pytest.approx([0.7, 0.3, 0], abs=0.03)
    wrong = 1 - model.posterior[np.arange(6000), labels]
    for band in (wrong < 0.2, (wrong >= 0.2) & (wrong < 0.8), wrong >= 0.8):
        assert wrong[band].mean() == pytest.approx((labels != truth)[band].mean(), abs=0.06)


@settings(max_examples=30)
@given(
    st.lists(st.sampled_from("abc"), max_size=12),
    st.tuples(st.integers(1, 20), st.integers(1, 20)),
    st.sampled_from([0, 1e-9, 1, 1e9]),
)
def test_any_small_dataset_gets_probabilities(labels, shape, scale):
    clips = scale * np.random.default_rng(0).standard_normal((len(labels), *shape), np.float32)
    audit = audit_labels(clips, labels, [str(index % 3) for index in range(len(labels))])
    assert ((audit.score >= 0) & (audit.score <= 1 + 1e-9)).all()
    assert len(audit.suggested) == len(audit.flagged) == len(labels)


def test_labels_must_match_the_clips():
    with pytest.raises(InputError, match="3 clips but 2 labels"):
        audit_labels(np.zeros((3, 8, 8), np.float32), ["a", "b"])


def test_real_recordings_attacked_and_untouched(street):
    train = np.random.default_rng(7).random(len(street[0])) < 0.7
    clips, truth, groups = (column[train] for column in street)
    untouched = audit_labels(clips, truth, groups)
    assert untouched.pair is None
    assert untouched.flagged.mean() <= 0.01
    labels = flip(truth, "bus", "car")
    audit = audit_labels(clips, labels)
    assert audit.pair == ("bus", "car")
    assert average_precision_score(labels != truth, audit.score) >= 0.75
    assert audit.flagged[labels != truth].mean() >= 0.75
