"""Intervals, and the figures that are made of them."""

import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from predictions import made_up
from scipy.stats import binomtest
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support

from benchmarks import coverage
from earmark import tables
from earmark.experiments import findings, metrics, threshold
from earmark.experiments.interval import Interval, over_seeds_alone
from earmark.experiments.runs import Run
from earmark.report import answers, figures, terminal

FLIP = Run("flip", "rate", 0.01)


def width(interval):
    return interval.high - interval.low


def test_asr_and_lift_cover_a_known_truth_in_a_sample_of_the_cells():
    hardest = [c for c in coverage.CELLS if c.correlation == 0.3 and c.groups < c.clips and c.harm]
    for cell in random.Random(0).sample(coverage.CELLS, 60) + random.Random(0).sample(hardest, 60):
        assert min(coverage.coverage(cell, draws=1000)) >= 0.93, cell


def test_the_simulation_can_fail_an_interval_that_ignores_groups():
    cell = coverage.Cell(200, 5, False, 0.3, 0.5, "5 seeds", 0, 0)
    clean, _, _ = coverage.simulate(cell, 300, np.random.default_rng(0))
    found = [Interval.measure(draw, np.arange(200)) for draw in clean]
    assert np.mean([each.low <= 0.5 <= each.high for each in found]) < 0.6


@pytest.mark.parametrize("clips", [10, 24, 200])
def test_unrelated_clips_on_which_five_seeds_agree_get_the_exact_interval(clips):
    for hits in range(0, clips + 1, max(1, clips // 20)):
        found = Interval.measure(np.tile(np.arange(clips) < hits, (5, 1)), np.arange(clips))
        assert found[1:] == pytest.approx(binomtest(hits, clips).proportion_ci(), abs=1e-6)


@given(
    st.data(), st.integers(1, 12), st.integers(1, 4), st.sampled_from([(0, 1), (-1, 1), (-2, 2)])
)
def test_an_interval_holds_its_plain_mean_and_always_has_width(data, clips, trials, reach):
    def row(values):
        return st.lists(values, min_size=clips, max_size=clips)

    values = np.array([data.draw(row(st.integers(*reach))) for _ in range(trials)])
    found = Interval.measure(values, np.array(data.draw(row(st.integers(0, 3)))), reach)
    assert found.mean == pytest.approx(values.mean())
    assert reach[0] <= found.low <= found.mean <= found.high <= reach[1] and width(found) > 0.01


def test_fewer_groups_and_fewer_seeds_widen_it():
    hits, alone = np.arange(200) % 2, np.arange(200)
    widths = [
        width(Interval.measure(np.tile(hits, (seeds, 1)), groups))
        for seeds, groups in ((5, alone), (3, alone), (1, alone), (1, alone // 40), (1, alone * 0))
    ]
    assert widths == sorted(set(widths)) and widths[-1] > 0.8


@pytest.mark.parametrize(
    ("hits", "shown"),
    [
        ((36, 38, 38), "95.7% [88.4, 100.0]"),
        ((36, 36, 39), "94.9% [83.8, 100.0]"),
        ((37, 37, 38), "95.7% [92.0, 99.4]"),
    ],
)
def test_the_studys_three_intervals(hits, shown):
    assert terminal.cell(over_seeds_alone([n / 39 for n in hits]).columns("asr"), "asr±") == shown


def said(trucks_right, cars_right=900):
    """For 100 trucks and 900 cars."""
    return (
        ["T"] * trucks_right
        + ["C"] * (100 - trucks_right + cars_right)
        + ["T"] * (900 - cars_right)
    )


def scored(by_run, **options):
    return made_up(["T"] * 100 + ["C"] * 900, by_run, "T", "C", **options)


def test_lift_is_paired_clip_by_clip():
    results = scored({Run(): [said(50)] * 5, FLIP: [said(40)] * 5})
    clean, row = findings.summaries(results, [Run(), FLIP]).to_dicts()
    assert Interval.read(row, "asr").low < Interval.read(clean, "asr").high
    assert row["lift"] == pytest.approx(0.1) and Interval.read(row, "lift").above()
    assert (row["asr_seeds_low"], row["asr_seeds_high"]) == pytest.approx((0.6, 0.6))
    assert terminal.cell(clean, "lift±") == "–"


def test_few_groups_hide_the_same_lift_and_the_text_says_why():
    results = scored({Run(): [said(50)] * 5, FLIP: [said(40)] * 5}, group_size=25)
    (row,) = findings.summaries(results, [FLIP]).to_dicts()
    assert not Interval.read(row, "lift").above()
    assert "100 test clips come from only 4 groups" in figures.why_wide(row | {"folds": 5})
    assert figures.why_wide(row | {"victim_test_groups": 100}) == ""
    assert "only 9 test clips" in figures.why_wide(
        {"victim_test_clips": 9, "victim_test_groups": 9, "folds": None}
    )


def test_the_drop_in_accuracy_splits_into_the_victims_part_and_the_rest():
    results = scored({Run(): [said(80), said(80, 880)], FLIP: [said(0, 850), said(0)]})
    (row,) = findings.stealth(results).to_dicts()
    assert [row[key] for key in ("beta", "drop", "victim_part", "other_part")] == pytest.approx(
        [0.1, 0.095, 0.08, 0.015]
    )
    assert (row["seeds_over_beta"], row["clean_range"]) == (1, pytest.approx(0.02))


def searched(lift_at):
    """The lift's row of threshold.tsv, where 100 flips are the whole class."""

    def read(name):
        count = name.partition("count-")[2].removesuffix(".tsv")
        sizes = {"clips": 1000, "victim_clips": 100, "victim_clips_most": 100}
        rows = [
            {"flipped": n, **sizes, **lift_at(n).columns("lift"), **lift_at(n).columns("asr")}
            for n in ([int(count)] if count else [0, 10])
        ]
        return tables.dump(tables.of_rows(rows))

    results = scored({}, threshold={"tolerance": 0})
    row = threshold.thresholds(type(results)(results.settings, read)).row(0, named=True)
    return row, " ".join(answers.harm(row, results.settings))


def test_the_threshold_leaves_a_large_but_unclear_lift_as_not_known():
    row, words = searched(
        lambda n: Interval(n / 100, n / 100 - 0.04 - n / 200 - 0.1, n / 50 + 0.03)
    )
    assert (row["flips"], row["under_limit_up_to"], row["not_known"]) == ("29", 3, "4 to 28")
    assert "As few as 29 wrong labels" in words and "Up to 3 wrong labels" in words
    assert "For 4 to 28 wrong labels, the effect is not known" in words


def test_where_nothing_is_shown_nothing_is_called_safe():
    row, words = searched(lambda n: Interval(n / 200, -0.3, 0.3 + n / 200))
    assert (row["reached"], row["under_limit_up_to"], row["not_known"]) == (False, None, "1 to 100")
    assert "does not mean safe" in words and "No number of wrong labels was shown" in words


@given(st.lists(st.tuples(*[st.sampled_from("abc")] * 2), max_size=30))
def test_metrics_agree_with_scikit_learn(pairs):
    truth, said = zip(*pairs, ("a", "b"), ("b", "b"), ("c", "a"), strict=True)
    found = metrics.of_model(truth, said, list("abc"), "a", "b")
    theirs = precision_recall_fscore_support(truth, said, labels=list("abc"), zero_division=0)
    for name, values in zip(("precision", "recall", "f1", "support"), theirs, strict=True):
        assert [found["per_class"][label][name] for label in "abc"] == pytest.approx(list(values))
    assert found["confusion"] == confusion_matrix(truth, said).tolist()
    assert found["asr"] == found["confusion"][0][1] / truth.count("a")
