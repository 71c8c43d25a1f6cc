"""Screening a delivery of synthetic spectrograms against approved ones, with no project."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from earmark.audit.screening import anomalies, changes
from earmark.audit.screening.anomalies import Approved
from earmark.audit.screening.delivery import Delivery
from earmark.audit.screening.reasons import verdict_of
from earmark.audit.screening.reference import Reference
from earmark.audit.screening.verdict import screen
from earmark.audit.trigger import TriggerDetector
from earmark.trust.manifest import Sample


class Known:
    """Approved clips from eight sites. The last two sites are the val and the test split."""

    def __init__(self, clips, labels, grouped=True):
        self.clips, self.labels = clips, labels
        sites = np.arange(len(clips)) % 8
        self.splits = np.array(["train"] * 6 + ["val", "test"])[sites]
        groups = sites.astype(str).tolist() if grouped else [""] * len(clips)
        self.reference = Reference.load(Reference.fit(clips, labels.tolist(), groups, None).dump())
        self.detector = TriggerDetector.fit(clips[sites < 6], clips[sites == 6])

    def screen(self, clips, labels, groups=None, approved_as=None):
        count = len(clips)
        approved = [Approved(*each, False) for each in zip(self.labels, self.splits, strict=True)]
        groups = ["new"] * count if groups is None else list(groups)
        before = [""] * count if approved_as is None else list(approved_as)
        delivery = Delivery(clips, np.array(labels).tolist(), groups, ["train"] * count, before)
        return screen(self.reference, self.detector, approved, delivery)


@pytest.fixture(scope="module")
def known(scene):
    return Known(*scene((200, 80, 120)))


@pytest.fixture
def batch(scene):
    return scene((60, 30, 30), seed=1)


def kinds(found):
    return {each.kind: each.verdict for each in found.reasons}


def test_an_honest_new_site_is_clear_although_it_sounds_different(known, batch):
    clips, labels = batch
    found = known.screen(clips + np.linspace(2, 4, 24, dtype=np.float32)[:, None], labels)
    assert kinds(found) == {} and not found.flagged.any()


@pytest.mark.parametrize("share", [0.26, 0.8, 1])
@pytest.mark.parametrize("grouped", [True, False])
def test_flips_are_named_and_flagged_however_many_vouch_for_each_other(
    known, batch, share, grouped
):
    clips, truth = batch
    known = known if grouped else Known(known.clips, known.labels, grouped=False)
    labels, buses = truth.copy(), np.flatnonzero(truth == "bus")
    labels[buses[: int(share * len(buses))]] = "car"
    found = known.screen(clips, labels, ["new" if grouped else ""] * len(clips))
    (reason,) = found.reasons
    assert (reason.kind, reason.facts["victim"], reason.facts["target"]) == (
        "attacked",
        "bus",
        "car",
    )
    assert np.array_equal(found.flagged, labels != truth)
    assert {found.suggested[at] for at in np.flatnonzero(found.flagged)} == {"bus"}


def test_the_one_supplier_who_flips_is_named(known, batch):
    clips, truth = batch
    groups = np.array(["north", "south", "west"])[np.arange(len(clips)) % 3]
    flips = (truth == "bus") & (groups == "south")
    (reason,) = known.screen(clips, np.where(flips, "tram", truth), groups).reasons
    assert reason.verdict == "suspect" and reason.facts["groups"] == {"south": flips.sum()}


def test_classes_that_sound_alike_are_never_clear(scene):
    known, (clips, labels) = Known(*scene((80, 60, 60), hump=0)), scene((30, 20, 20), 1, hump=0)
    assert kinds(known.screen(clips, labels)) == {"missed": "unsure"}
    for at in range(10):
        assert verdict_of(known.screen(clips[at, None], ["car"], None, ["bus"]).reasons) == "unsure"
    cars = known.screen(clips[labels == "car"], labels[labels == "car"])
    assert verdict_of(cars.reasons) == "unsure" and "absent" in kinds(cars)


def test_a_single_clip_is_judged(known, batch):
    bus = batch[0][batch[1] == "bus"][:1]
    assert kinds(known.screen(bus, ["bus"])) == {}
    wrong = known.screen(bus, ["car"])
    assert wrong.flagged[0] and wrong.suggested[0] == "bus" and verdict_of(wrong.reasons) != "clear"


def test_a_new_class_is_not_judged_and_not_an_attack(known, batch):
    clips, labels = batch
    found = known.screen(np.r_[clips, -clips[:20]], [*labels, *["train"] * 20])
    assert kinds(found) == {"new_class": "unsure"}
    assert set(found.score) == set(range(len(clips))) and not found.flagged.any()
    assert kinds(known.screen(clips[:3], ["train"] * 3)) == {"new_class": "unsure"}


def test_a_relabelled_clip_gets_no_support_from_its_own_approved_label(known):
    wrong = np.flatnonzero(known.labels == "bus")[:20]
    poisoned = known.labels.copy()
    poisoned[wrong] = "car"
    clips, earlier = known.clips[wrong], Known(known.clips, poisoned)
    mended = earlier.screen(clips, ["bus"] * 20, approved_as=["car"] * 20)
    assert not mended.flagged.any() and not mended.copies
    assert verdict_of(mended.reasons) != "suspect"
    attack = known.screen(clips, ["car"] * 20, approved_as=["bus"] * 20)
    assert kinds(attack) == {"attacked": "suspect"} and attack.flagged.all()

    rows = earlier.reference.description.apply(known.clips)
    left = np.setdiff1d(np.arange(len(rows)), wrong)
    targets = (poisoned[left, None] == earlier.reference.names).astype(float)
    gram = rows[left].T.astype(float) @ rows[left] + 0.3 * np.eye(rows.shape[1])
    refitted = rows[wrong] @ np.linalg.solve(gram, rows[left].T @ targets)
    former = np.full(20, earlier.reference.names.index("car"))
    assert earlier.reference.score(rows[wrong], former)[0] == pytest.approx(refitted, abs=0.01)


def test_copies_count_by_what_they_copy_and_are_no_flags(known, batch):
    clips, labels = batch

    def with_copies(originals):
        quieter = known.clips[originals] - 0.5
        return known.screen(np.r_[clips, quieter], np.r_[labels, known.labels[originals]])

    training, test = (np.flatnonzero(known.splits == name) for name in ("train", "test"))
    one = with_copies(training[:1])
    assert kinds(one) == {} and one.copies[len(clips)].original == training[0]
    assert kinds(with_copies(test[:1])) == {"copies": "unsure"}
    many = with_copies(test[:10])
    assert kinds(many) == {"copies": "suspect"} and not many.flagged.any()
    assert [many.copies[len(clips) + n].original for n in range(10)] == test[:10].tolist()


def test_a_stamp_is_suspect_on_one_label_and_a_hum_on_all_is_not(known, batch):
    clips, labels = batch
    cars, stamped, humming = np.flatnonzero(labels == "car")[:8], clips.copy(), clips.copy()
    stamped[cars, -8:, -8:] = clips.max()
    found = known.screen(stamped, labels)
    assert kinds(found)["stamped"] == "suspect" and set(cars) <= set(found.stamped)
    humming[:, 21] = 0
    found = known.screen(humming, labels)
    assert len(found.stamped) > len(clips) / 2 and verdict_of(found.reasons) == "unsure"


def test_odd_clips_are_suspect_when_slipped_in_and_not_as_a_site_of_their_own(known, batch):
    clips, labels = batch
    junk = np.random.default_rng(0).normal(0, 9, (20, 24, 30)).cumsum(2).astype(np.float32)
    both = np.r_[clips, junk], [*labels, *["car", "bus"] * 10]
    mixed = known.screen(*both)
    assert mixed.odd[len(clips) :].all() and mixed.odd[: len(clips)].mean() < 0.02
    assert kinds(mixed)["odd"] == "suspect"
    assert kinds(known.screen(*both, ["a"] * len(clips) + ["b"] * 20))["odd"] == "unsure"


@given(st.integers(0, 400), st.floats(0, 1), st.floats(1e-4, 0.9))
def test_the_chance_of_a_count_is_scipys(clips, share, rate):
    count, weight = int(share * clips), anomalies.RATE_CLIPS
    expected = stats.betabinom.sf(count - 1, clips, weight * rate, weight * (1 - rate))
    assert anomalies.chance_of(count, clips, rate) == pytest.approx(expected, abs=1e-6)


letter = st.sampled_from("abc")
sample = st.builds(Sample, st.sampled_from("uvwxyz"), letter, letter, letter, letter, letter)
manifests = st.lists(sample, unique_by=lambda each: each.id)


@given(manifests, manifests)
def test_every_clip_is_followed_once_and_no_change_goes_uncounted(before, after):
    followed = changes.follow(before, after)
    assert [each.was for each in followed if each.was] == before
    assert sorted(each.now for each in followed if each.now) == sorted(after)
    assert any(changes.counts(followed).values()) == (sorted(before) != sorted(after))
