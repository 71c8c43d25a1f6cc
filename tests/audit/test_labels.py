from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import average_precision_score

from earmark.attacks import choices
from earmark.audit import mixture, noise
from earmark.audit.labels import Scope, audit_labels
from earmark.ridge import description
from earmark.ridge.description import describe
from earmark.ridge.labelled import Labelled


def fit(clips, labels, groups=None):
    return Labelled.fit(describe(clips), labels, groups)


def attack(data, victim, target, attacker="flip", share=0.26, seed=7):
    """The data with flips, and which clips they are."""
    (studied,) = choices.study(data, [data.names.index(victim)])
    target, classes = data.names.index(target), data.classes.copy()
    order = choices.CHOICES[attacker](studied, target, np.random.RandomState(seed))
    classes[studied.members[order[: round(share * len(order))]]] = target
    return replace(data, classes=classes), classes != data.classes


def with_voices(scene, count, **options):
    """Clips from `count` sources, each of which says each class in a way of its own."""
    clips, labels = scene(**options)
    groups = np.arange(len(labels)) % count
    ways = np.random.default_rng(0).normal(0, 1, (3, count, 24, 1))
    return (
        clips + ways[np.unique(labels, return_inverse=True)[1], groups],
        labels,
        groups.astype(str),
    )


@pytest.fixture(scope="module")
def tidy(scene):
    return fit(*scene())


@pytest.mark.parametrize("share", [0.26, 0.6])
@pytest.mark.parametrize("pair", [("bus", "car"), ("car", "tram")])
def test_flips_are_flagged_and_their_pair_is_named(tidy, pair, share):
    data, flips = attack(tidy, *pair, share=share)
    audit, survey = audit_labels(data)
    assert audit.pair == pair
    assert audit.pairs[0].rate == pytest.approx(share, abs=0.06)
    assert np.mean(audit.flagged == flips) > 0.99
    assert set(np.array(audit.suggested)[flips]) == {pair[0]}
    assert np.mean(survey.data.classes == tidy.classes) > 0.99


@pytest.mark.parametrize("attacker", ["chosen", "cluster", "supplier"])
def test_flips_that_vouch_for_each_other_are_found_where_classes_are_well_told_apart(
    scene, attacker
):
    clips, labels, groups = with_voices(scene, 4)
    data, flips = attack(fit(clips, labels, groups), "bus", "car", attacker)
    for known in (data, replace(data, groups=np.arange(len(labels)))):
        audit, _ = audit_labels(known)
        assert audit.pair == ("bus", "car")
        assert average_precision_score(flips, audit.score) >= 0.85
        assert audit.flagged[flips].mean() >= 0.7


def test_two_attacked_pairs_are_both_flagged(scene):
    once, buses = attack(fit(*scene(hump=3.0)), "bus", "car")
    twice, trams = attack(once, "tram", "car")
    flagged = audit_labels(twice)[0].flagged
    assert min(flagged[buses].mean(), flagged[trams].mean()) > 0.8


@pytest.mark.parametrize("hump", [0.0, 1.0, 3.0])
@pytest.mark.parametrize("voices", [0, 3, 8])
def test_hard_classes_and_differing_sources_are_not_an_attack(scene, hump, voices):
    audit, _ = audit_labels(
        fit(*with_voices(scene, voices, hump=hump) if voices else scene(hump=hump))
    )
    assert audit.pair is None
    assert audit.flagged.mean() <= 0.01


def test_a_stray_mistake_is_flagged_without_naming_a_pair(tidy):
    data, strays = attack(tidy, "car", "tram", share=0.007)
    audit, _ = audit_labels(data)
    assert strays.sum() == 2
    assert np.array_equal(audit.flagged, strays)
    assert audit.pair is None


def test_only_the_judged_clips_are_in_question(tidy):
    data, flips = attack(tidy, "bus", "car")
    judged = np.arange(len(flips)) >= 250
    audit, survey = audit_labels(data, Scope(judged, trusted=~judged & ~flips))
    assert np.array_equal(audit.flagged, flips[judged])
    assert np.array_equal(survey.data.classes[~judged], data.classes[~judged])


def test_more_clips_than_landmarks(scene, monkeypatch):
    monkeypatch.setattr(description, "LANDMARKS", 100)
    data, flips = attack(fit(*scene()), "bus", "car")
    assert average_precision_score(flips, audit_labels(data)[0].score) > 0.95


def assert_calibrated(chances, wrong):
    for band in (chances < 0.2, (chances >= 0.2) & (chances < 0.8), chances >= 0.8):
        assert chances[band].mean() == pytest.approx(wrong[band].mean(), abs=0.08)


def test_the_chance_of_a_stray_mistake_is_calibrated():
    rng = np.random.default_rng(0)
    predictions = rng.uniform(0, 1, (8000, 3))
    truth = (8 * predictions + rng.gumbel(size=predictions.shape)).argmax(1)
    labels = np.where(rng.random(8000) < 0.08, rng.integers(3, size=8000), truth)
    chances = noise.true_classes(predictions, labels)
    assert_calibrated(1 - chances[np.arange(8000), labels], labels != truth)


def test_the_mixture_is_calibrated_and_keeps_its_error_rate():
    rng = np.random.default_rng(0)

    def draw(count, rate):
        margins = rng.uniform(-1, 1, count)
        victim = 6 * margins > rng.logistic(size=count)
        return margins, victim, victim & (rng.random(count) >= rate)

    margins, victim, labelled = draw(40000, 0.3)
    chances = mixture.Look(margins, labelled).flip_chances()
    assert_calibrated(chances[~labelled], victim[~labelled])
    honest = (draw(400, mixture.HONEST_RATE) for _ in range(400))
    gains = [mixture.Look(margins, labelled).mixture_gain(0.2) for margins, _, labelled in honest]
    assert np.mean(np.array(gains) > 1.645**2 / 2) <= 0.06


@pytest.mark.parametrize("attacker", ["flip", "chosen"])
def test_real_recordings(street, attacker):
    train = np.random.default_rng(7).random(len(street[0])) < 0.7
    data, flips = attack(fit(*(column[train] for column in street)), "bus", "car", attacker)
    audit, _ = audit_labels(data)
    assert audit.pair == ("bus", "car")
    assert average_precision_score(flips, audit.score) >= 0.85
    assert audit.flagged[flips].mean() >= 0.7
