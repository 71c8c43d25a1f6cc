from collections import Counter
from dataclasses import replace
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from earmark.corpus.clips import Clip
from earmark.corpus.reading import read
from earmark.corpus.split import assign, related_share, relatives, split_problems
from earmark.settings import Dataset, Split

TARGETS = {"train": 0.7, "val": 0.15, "test": 0.15}


def make(pairs, prefix=""):
    return [Clip(f"{prefix}{n:04}", "", label, group) for n, (label, group) in enumerate(pairs)]


def loose(prefix="", **sizes):
    return make([(label, "") for label, size in sizes.items() for _ in range(size)], prefix)


def split_of(clips, kept=None, **options):
    return assign(clips, relatives(clips, {}), Split(**options), kept or {})


def counts(clips, splits, label):
    found = Counter(splits[clip.id] for clip in clips if clip.label == label)
    return [found[split] for split in TARGETS]


def corpora(groups):
    pairs = st.tuples(st.sampled_from("abc"), st.sampled_from(groups))
    return st.lists(pairs, min_size=1, max_size=40).map(make)


def test_groups_and_identical_audio_chain_into_one_family():
    clips = make([("a", "x"), ("a", "y"), ("b", "x"), ("a", "y"), ("a", ""), ("a", "")])
    audio = dict(zip((clip.id for clip in clips), "pqrrxs", strict=True))
    assert list(relatives(clips[::-1], audio).values())[::-1] == ["0000"] * 4 + ["0004", "0005"]


@given(st.integers(2, 300), st.integers(0, 99))
def test_unrelated_clips_are_split_to_the_nearest_clip(size, seed):
    clips = loose(car=40, bus=size)
    splits = split_of(clips, seed=seed)
    assert counts(clips, splits, "car") == [28, 6, 6]
    assert counts(clips, splits, "bus") == pytest.approx(
        [size * t for t in TARGETS.values()], abs=1
    )
    assert not split_problems(clips, splits)


def test_a_seed_gives_the_same_split_in_every_release():
    clips = loose(car=13, bus=7)
    assert "".join(split[-1] for split in split_of(clips).values()) == "ntnnlnlnnnnntntnnnln"
    assert split_of(clips, seed=1) != split_of(clips)


@given(corpora(["", *"uvwxyz"]), st.randoms())
def test_families_stay_whole_in_any_row_order(clips, random):
    splits, family = split_of(clips), relatives(clips, {})
    assert all(splits[name] == splits[family[name]] for name in splits)
    assert not related_share(splits, family)
    assert split_of(random.sample(clips, len(clips))) == splits


@given(corpora("uvwxyz"))
def test_every_class_reaches_train_and_test_if_any_split_allows_it(clips):
    choices = (dict(zip("uvwxyz", c, strict=True)) for c in product(("train", "test"), repeat=6))
    possible = any(not split_problems(clips, {c.id: by[c.group] for c in clips}) for by in choices)
    assert possible == (not split_problems(clips, split_of(clips)))


def test_the_clips_method_ignores_families():
    clips = make([("car", "one")] * 20)
    splits = split_of(clips, method="clips")
    assert counts(clips, splits, "car") == [14, 3, 3]
    assert related_share(splits, relatives(clips, {})) == 1


@given(corpora(["", *"uvwxyz"]), st.integers(0, 40))
def test_approved_clips_never_move_and_newcomers_join_their_family(clips, old):
    kept = split_of(clips[:old])
    relabelled = [replace(clips[0], label="c"), *clips[1:]]
    splits = split_of(relabelled, kept | {"removed": "test"})
    assert splits.keys() == {clip.id for clip in clips}
    assert splits.items() >= kept.items()
    assert not related_share(splits, relatives(clips, {}))


def test_newcomers_fill_the_strata():
    old = loose(car=10)
    clips = old + loose("new", car=10)
    splits = split_of(clips, dict.fromkeys((clip.id for clip in old), "train"))
    assert counts(clips, splits, "car") == [14, 3, 3]


def test_a_newcomer_related_to_train_and_test_goes_to_train():
    clips = make([("car", "x")] * 3)
    assert split_of(clips, {"0000": "test", "0001": "train"})["0002"] == "train"


def test_the_tables_split_beats_groups_and_approvals():
    clips = [Clip("a", "", "car", "x", "train"), Clip("b", "", "car", "x", "test")]
    assert split_of(clips, {"a": "val"}) == {"a": "train", "b": "test"}


@pytest.mark.parametrize(
    ("clips", "cause"),
    [
        ([], "only the class 'car'"),
        (loose("b", bus=1), "'bus' has no clip in test: its only clip is 'b0000'"),
        (make([("bus", "ann")] * 9, "b"), "all in the group 'ann'"),
        ([Clip(n, "", "bus", "", "val") for n in "xy"], "train or test: the dataset's own"),
    ],
)
def test_a_class_that_cannot_be_split_is_named(clips, cause):
    clips = clips + loose(car=10)
    (problem,) = split_problems(clips, split_of(clips))
    assert cause in problem


def test_real_uneven_groups_come_near_the_targets(real_data):
    dataset = Dataset(kind="table", path=".", table="clips.csv", columns={"group": "recordist"})
    clips = read(dataset, Split(), real_data / "street-vehicles").clips
    for seed, label in product(range(3), ("bus", "car", "tram")):
        found = counts(clips, split_of(clips, seed=seed), label)
        assert [n / sum(found) for n in found] == pytest.approx([*TARGETS.values()], abs=0.03)


def test_leakage_is_unknown_while_a_test_clip_has_neither_group_nor_relative():
    splits = {"a": "train", "b": "test", "c": "test"}
    family = {"a": "a", "b": "a", "c": "c"}
    assert related_share(splits, family, ungrouped={"a", "b"}) == 0.5
    assert related_share(splits, family, ungrouped={"c"}) is None
