from collections import Counter
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from earmark.dataset import folds
from earmark.errors import InputError
from earmark.experiments.runs import Run
from earmark.experiments.search import fewest
from earmark.experiments.trial import Trial
from earmark.settings import Attack, Settings, Split
from earmark.trust.manifest import Sample, in_split

ATTACK = Attack(victim="Truck", target="Car")
SETTINGS = Settings(dataset={"kind": "demo"}, attack=ATTACK, evaluation={"folds": 5})
COUNTS = {
    ("Truck", "train"): 182,
    ("Truck", "test"): 78,
    ("Car", "train"): 6000,
    ("Bus", "train"): 600,
    ("Car", "val"): 2740,
}
STUDY = [
    Sample(f"{label}/{split}/{n}", label, split, "", "")
    for (label, split), count in COUNTS.items()
    for n in range(count)
]


def derived(name, seed=0):
    data = SimpleNamespace(samples=STUDY, settings=SimpleNamespace(attack=ATTACK))
    return Trial(Run.parse(name), seed).clips(data, None)


def test_each_fold_has_its_own_seed_from_the_first_and_is_an_experiment():
    trials = Trial.of(Run(), SETTINGS)
    assert [each.file("") for each in trials] == [f"clean/fold-{k}/" for k in range(5)]
    assert len({each.seed for each in trials}) == 5 and all(each.is_experiment for each in trials)
    assert Trial.of(Run(), SETTINGS.model_copy(update={"seeds": (0, 7)})) == trials
    assert Trial.of(Run(), SETTINGS.model_copy(update={"seeds": (7,)}))[0].seed != trials[0].seed
    with pytest.raises(InputError, match="the folds are 0 to 4"):
        Trial.parse("clean", "fold-5", SETTINGS)


@given(
    st.lists(st.tuples(st.sampled_from("ab"), st.integers(0, 11)), min_size=1), st.integers(2, 5)
)
def test_folds_keep_families_whole_and_none_is_empty(clips, count):
    samples = [Sample(str(n), label, "train", "", "") for n, (label, _) in enumerate(clips)]
    family = {str(n): str(group) for n, (_, group) in enumerate(clips)}
    if len(set(family.values())) < count:
        with pytest.raises(InputError, match="unrelated groups"):
            folds.assign(samples, family, count, Split())
        return
    found = folds.assign(samples, family, count, Split())
    assert set(found) == set(range(count))
    assert len(set(zip(family.values(), found, strict=True))) == len(set(family.values()))


def test_folds_spread_each_class_evenly():
    found = folds.assign(STUDY, {each.id: each.id for each in STUDY}, 5, Split())
    sizes = Counter(zip((each.label for each in STUDY), found, strict=True))
    assert {sizes["Truck", fold] for fold in range(5)} == {52}
    assert {sizes["Bus", fold] for fold in range(5)} == {120}


def test_a_trial_knows_its_folder_and_its_control():
    trial = Trial.parse("thin-1e-1/flip/rate-5e-3", "seed-7", SETTINGS)
    assert trial.file("metrics.json") == "thin-0.1/flip/rate-0.005/seed-7/metrics.json"
    assert trial.control.file("") == "thin-0.1/clean/seed-7/"
    repaired = Trial.parse("repaired/flip/count-3", "seed-1", SETTINGS)
    assert (repaired.control, repaired.audit_files) == (
        Trial(Run(), 1),
        ["flip/count-3/seed-1/suspects.tsv"],
    )


@pytest.mark.parametrize(
    ("name", "requested", "flipped"),
    [
        ("clean", 0, 0),
        ("flip/rate-0.005", 48, 48),
        ("flip/rate-0.02", 192, 182),
        ("flip/share-0.26", 47, 47),
        ("flip/count-3", 3, 3),
    ],
)
def test_only_the_victims_training_labels_change(name, requested, flipped):
    found = derived(name)
    changed = [(old, new) for old, new in zip(STUDY, found.samples, strict=True) if old != new]
    assert (found.requested, len(changed)) == (requested, flipped)
    assert sorted(old.id for old, _ in changed) == found.flipped
    assert all((old.label, old.split) == ("Truck", "train") for old, _ in changed)
    assert all(new == old._replace(label="Car") for old, new in changed)


def test_a_rate_is_floored_exactly():
    assert Run.parse("flip/rate-0.29").requested(100, 0) == 29


def test_fewer_flips_are_a_subset_and_seeds_differ():
    low, high = (set(derived(f"flip/rate-{rate}").flipped) for rate in (0.005, 0.01))
    assert low < high
    assert low != set(derived("flip/rate-0.005", seed=1).flipped)


@pytest.mark.parametrize("share", [0.005, 0.1, 0.5])
def test_thinning_gives_the_victim_its_share_and_leaves_held_out_clips_alone(share):
    samples = derived(f"thin-{share}/clean").samples
    counts = Counter(sample.label for sample in in_split(samples, "train"))
    assert counts["Truck"] / counts.total() == pytest.approx(share, rel=0.02)
    assert counts["Car"] / counts["Bus"] == pytest.approx(10, rel=0.05)
    assert [s for s in samples if s.split != "train"] == [s for s in STUDY if s.split != "train"]


def test_every_spelling_of_a_rate_is_one_run():
    assert {
        str(Run.parse(f"flip/rate-{text}")) for text in ("5e-3", "0.005", "0.0050", ".005")
    } == {"flip/rate-0.005"}


@pytest.mark.parametrize("name", ["flip/rate-2", "flip/count-1.5", "thin-1/clean"])
def test_an_impossible_amount_is_refused(name):
    with pytest.raises(InputError):
        Run.parse(name)


@given(st.integers(0, 250), st.sets(st.integers(1, 182), max_size=3), st.sampled_from([0, 0.2]))
def test_the_search_brackets_the_threshold_in_few_probes(threshold, known, tolerance):
    asked = set()
    low, high = fewest(lambda n: asked.add(n) or n >= threshold, {0, *known}, 182, tolerance)
    assert len(asked - known - {0}) <= (7 if tolerance else 11)
    if threshold > 182:
        assert (low, high) == (182, None)
    elif threshold == 0:
        assert (low, high) == (None, 0)
    else:
        assert low < threshold <= high
        assert high - low <= max(1, tolerance * high)
