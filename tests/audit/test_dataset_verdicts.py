"""The audit of a whole dataset, and the sentences that it gets."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from earmark.audit import planted
from earmark.audit.verdicts import audit_dataset
from earmark.report.audit_summary import in_words
from earmark.ridge.description import Description


def splits_of(labels):
    return np.resize(["train", "train", "val", "train", "test"], len(labels))


def audit(clips, labels, groups=None, splits=None):
    splits = splits_of(labels) if splits is None else splits
    rows = Description.fit(clips, among=np.flatnonzero(splits == "train")).apply(clips)
    return audit_dataset(rows, labels, [""] * len(labels) if groups is None else groups, splits)


def worded(found, encoder=None):
    counts = {"clips": len(found.score), "flagged": int(found.flagged.sum())}
    plain = json.loads(json.dumps(found.as_json(), allow_nan=False))
    return in_words(plain | counts | {"encoder_sha256": encoder})


def said(found, encoder=None):
    return " ".join(worded(found, encoder)["summary"])


def verdicts(found):
    return {name: (each.verdict, each.reason) for name, each in found.classes.items()}


def flip(labels, among, share=0.5):
    victims = np.flatnonzero((labels == "bus") & among)
    changed = labels.copy()
    changed[victims[: round(share * len(victims))]] = "car"
    return changed


@pytest.fixture
def _nothing_planted(monkeypatch):
    """Planted attacks take most of an audit's time, and change no score, flag or pair."""
    for name in "plant_attacks", "plant_flips":
        monkeypatch.setattr(f"earmark.audit.verdicts.{name}", lambda survey: {})


def test_clear_is_earned_and_says_what_was_tried(scene, monkeypatch):
    monkeypatch.setattr(
        planted, "MOST_VICTIMS", 100
    )  # so that the cars are tried in a thinned copy
    found = audit(*scene())
    assert found.verdict == "clear"
    for each in found.classes.values():
        assert each.planted["flip"].named == each.planted["chosen"].named == 4
        assert each.planted["flip"].flagged > 0.9
    assert "it caught random flips in 15%, flips chosen for harm in 15%" in said(found)
    assert "Without groups, a supplier's flips could not be tried" in said(found)


@pytest.mark.parametrize("encoder", [None, "0" * 64])
def test_labels_unrelated_to_the_sound_are_unsure(scene, encoder):
    found = audit(*scene(hump=0.0))
    assert (found.verdict, found.pair) == ("unsure", None)
    assert set(verdicts(found).values()) == {("unsure", "missed")}
    assert "No class pair looks attacked" not in said(found, encoder)
    assert ("such as openai/whisper-tiny" in said(found, encoder)) == (encoder is None)


def test_one_small_class_makes_the_dataset_unsure(scene):
    found = audit(*scene(sizes=(200, 100, 10)))
    assert found.verdict == "unsure"
    assert verdicts(found)["tram"] == ("unsure", "few_clips")
    assert verdicts(found)["bus"] == ("clear", None)
    assert "Unsure of tram: with under 40 training clips" in said(found)


def test_scattered_mistakes_in_many_labels_are_not_clear(scene):
    clips, labels = scene(sizes=(400, 60, 100))
    labels[np.flatnonzero(labels == "car")[:7]] = "bus"
    found = audit(clips, labels)
    assert (found.pair, verdicts(found)["bus"]) == (None, ("unsure", "flags"))
    assert "Review those clips" in said(found)


@pytest.mark.parametrize(
    ("split", "word"), [("train", "training"), ("val", "validation"), ("test", "test")]
)
def test_flips_in_any_one_split_are_found(scene, split, word):
    clips, truth = scene()
    labels = flip(truth, splits_of(truth) == split)
    found = audit(clips, labels)
    assert (found.verdict, found.pair) == ("suspect", ("bus", "car"))
    assert [each.verdict for each in found.classes.values()] == ["suspect", "suspect", "clear"]
    assert np.array_equal(found.flagged, labels != truth)
    assert f"of the first class's {word} clips" in said(found)


@pytest.mark.usefixtures("_nothing_planted")
def test_flips_in_both_held_out_splits_do_not_excuse_each_other(scene):
    clips, truth = scene()
    labels = flip(flip(truth, splits_of(truth) == "val"), splits_of(truth) == "test")
    assert {split for split, each in audit(clips, labels).pairs if each.named} == {"val", "test"}


@pytest.mark.usefixtures("_nothing_planted")
def test_a_split_without_the_victim_accuses_nobody_unless_its_clips_are_there(scene):
    clips, truth = scene(hump=3.0)
    splits = np.where((truth == "bus") & (splits_of(truth) == "val"), "train", splits_of(truth))
    assert audit(clips, truth, splits=splits).pair is None
    assert audit(clips, flip(truth, splits == "test", 1), splits=splits).pair == ("bus", "car")


@pytest.mark.usefixtures("_nothing_planted")
def test_held_out_clips_cannot_steer_the_training_clips(scene):
    clips, truth = scene(hump=2.0)
    train = splits_of(truth) == "train"
    labels = flip(truth, train, 0.26)
    before = audit(clips, labels)
    clips[~train], labels[~train] = -clips[~train], np.resize(["bus", "van"], (~train).sum())
    after = audit(clips, labels)
    assert before.flagged[train].any()
    for name in ("score", "suggested", "flagged"):
        assert np.array_equal(*(np.array(getattr(each, name))[train] for each in (before, after)))


@settings(max_examples=60)
@given(
    st.lists(st.tuples(*map(st.sampled_from, ("abc", ["", "x", "y"], ["train", "val", "test"])))),
    st.sampled_from([0, 1]),
)
def test_any_small_dataset_gets_scores_and_is_never_clear(listed, scale):
    labels, groups, splits = map(np.array, zip(("a", "", "train"), *listed[:14], strict=True))
    clips = scale * np.random.default_rng(0).standard_normal((len(labels), 8, 8), np.float32)
    found = audit(clips, labels, groups, splits)
    assert ((found.score >= 0) & (found.score <= 1)).all()
    assert len(found.suggested) == len(found.flagged) == len(labels)
    assert found.verdict == "unsure"
    assert all(each["explanation"] for each in worded(found)["classes"].values())


def test_untouched_real_recordings_are_clear_and_the_misses_are_named(street):
    found = audit(*street, np.resize(["train"] * 7 + ["val", "test", "test"], len(street[0])))
    assert (found.verdict, found.pair) == ("clear", None)
    assert found.flagged.mean() <= 0.01
    assert not found.classes["bus"].planted["lookalike"].caught
    assert "lookalike" in said(found).partition("would have missed")[2]
