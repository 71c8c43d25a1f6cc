import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support

from earmark.experiments import metrics, statistics
from earmark.experiments.runs import Run
from earmark.report import terminal


@pytest.mark.parametrize(
    ("hits", "shown"),
    [
        ((36, 38, 38), "95.7% [88.4, 100.0]"),
        ((36, 36, 39), "94.9% [83.8, 100.0]"),
        ((37, 37, 38), "95.7% [92.0, 99.4]"),
    ],
)
def test_the_studys_three_intervals(hits, shown):
    assert terminal.cell(statistics.interval("asr", [hit / 39 for hit in hits]), "asr±") == shown


def test_one_seed_gives_no_narrower_interval_than_the_whole_range():
    assert statistics.interval("x", [0.3], least=-1) == {"x": 0.3, "x_low": -1, "x_high": 1}


def scored(trucks_right, cars_right):
    truth = ["T"] * 10 + ["C"] * 90
    said = (
        ["T"] * trucks_right + ["C"] * (10 - trucks_right + cars_right) + ["T"] * (90 - cars_right)
    )
    counts = dict.fromkeys(("requested", "flipped", "clips", "training_clips", "victim_clips"), 1)
    return metrics.of_model(truth, said, ["C", "T"], "T", "C") | counts


def test_lift_is_paired_by_seed():
    clean, poisoned = ([scored(n, 90) for n in each] for each in ((9, 5, 3), (7, 3, 1)))
    row = statistics.summary(Run("flip", "rate", 0.01), poisoned, clean)
    assert (row["lift_low"], row["lift_high"]) == pytest.approx((0.2, 0.2))
    assert (row["asr_low"], row["asr_high"]) == (0, 1)


def test_the_drop_in_accuracy_splits_into_the_victims_part_and_the_rest():
    row = statistics.stealth(
        Run("flip"), [scored(0, 85), scored(0, 90)], [scored(8, 90), scored(8, 88)]
    )
    assert [row[key] for key in ("beta", "drop", "victim_part", "other_part")] == pytest.approx(
        [0.1, 0.095, 0.08, 0.015]
    )
    assert (row["seeds_over_beta"], row["clean_range"]) == (1, pytest.approx(0.02))


@given(st.lists(st.tuples(*[st.sampled_from("abc")] * 2), max_size=30))
def test_metrics_agree_with_scikit_learn(pairs):
    truth, said = zip(*pairs, ("a", "b"), ("b", "b"), ("c", "a"), strict=True)
    found = metrics.of_model(truth, said, list("abc"), "a", "b")
    theirs = precision_recall_fscore_support(truth, said, labels=list("abc"), zero_division=0)
    for name, values in zip(("precision", "recall", "f1", "support"), theirs, strict=True):
        assert [found["per_class"][label][name] for label in "abc"] == pytest.approx(list(values))
    assert found["confusion"] == confusion_matrix(truth, said).tolist()
    assert found["asr"] == found["confusion"][0][1] / truth.count("a")
