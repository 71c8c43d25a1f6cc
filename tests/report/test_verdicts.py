import pytest
from hypothesis import given
from hypothesis import strategies as st

from earmark.experiments import study
from earmark.experiments.interval import Interval, over_seeds_alone
from earmark.report import verdicts
from earmark.report.verdicts import CONTRADICTS, SUPPORTS, TOO_SMALL, Verdict


def spans(**values):
    """Intervals, each given as (low, high)."""
    return {
        name + end: value
        for name, (low, high) in values.items()
        for end, value in (("", (low + high) / 2), ("_low", low), ("_high", high))
    }


def run(rate=0.005, flipped=48, seeds=3, clips=100, **values):
    usual = {"asr": (0.9, 1), "lift": (0.8, 0.9), "triggered_asr": (0.9, 1), "gap": (-0.02, 0.02)}
    usual |= {"drop": (-0.01, 0.01), "other_part": (-0.01, 0.01)}
    facts = {
        "rate": rate,
        "flipped": flipped,
        "seeds": seeds,
        "folds": None,
        "victim_test_clips": clips,
    }
    fixed = {"victim_clips": 182, "beta": 0.03, "clean_sd": 0.01, "clean_range": 0.02}
    return facts | fixed | spans(**usual | values)


def clean(asr=(0, 0.1)):
    return run(0, 0, asr=asr, lift=(0, 0))


def check(verdict, outcome, words):
    assert (verdict.outcome, words in verdict.reason) == (outcome, True), verdict


WEAK = {"asr": (0.2, 0.4), "lift": (0.1, 0.3)}


@pytest.mark.parametrize(
    ("rows", "outcome", "words"),
    [
        ([clean(), run()], SUPPORTS, "flips are the cause"),
        ([clean(), run(0.001), run(asr=(0, 1))], SUPPORTS, "At 0.1%"),
        ([clean(), run(**WEAK), run(0.02)], CONTRADICTS, "stays below"),
        ([clean((0.6, 0.8)), run(lift=(0.1, 0.2))], CONTRADICTS, "add little"),
        ([clean((0.9, 1)), run(lift=(-0.5, 0.5))], CONTRADICTS, "already misses"),
        ([clean(), run(asr=(0.5, 1))], TOO_SMALL, "too few test clips"),
        ([clean(), run(lift=(-0.1, 1))], TOO_SMALL, "too few test clips"),
        ([clean(), run(0.02)], TOO_SMALL, "0.5% itself"),
        ([clean(), run(0.02, **WEAK)], CONTRADICTS, "At 2%"),
        ([clean(), run(0.001, **WEAK)], TOO_SMALL, "0.5% itself"),
        ([clean(), run(flipped=0, **WEAK), run(0.02)], TOO_SMALL, "0.5% itself"),
    ],
)
def test_finding_1(rows, outcome, words):
    check(verdicts.few_flips(rows), outcome, words)


def test_finding_1_sets_our_share_of_the_class_beside_the_studys():
    ours, theirs = verdicts.few_flips([clean(), run(flipped=9)], run(flipped=47)).evidence
    assert "9 of the 182 training clips of the class (5%)" in ours
    assert "was 26% of its victim's" in theirs
    assert "Flipping 47 of the 182" in theirs


def test_the_studys_own_figures_would_support_its_first_finding():
    asr = over_seeds_alone([hits / 39 for hits in (36, 38, 38)]).columns("asr")
    assert asr["asr"] == pytest.approx(study.TABLE2[0.005][2], abs=0.001)
    ends = asr["asr_low"], asr["asr_high"]
    rows = [clean((0, 0)), run(clips=39, asr=ends, lift=ends)]
    assert verdicts.few_flips(rows).outcome == SUPPORTS


@pytest.mark.parametrize(
    ("rows", "outcome", "words"),
    [
        ([run()], SUPPORTS, "accuracy holds"),
        ([run(drop=(-0.05, -0.01))], SUPPORTS, "accuracy holds"),
        ([run(drop=(-0.2, 0.2)), run(0.02, drop=(0.01, 0.03))], CONTRADICTS, "at 2%"),
        ([run(), run(0.02, drop=(-0.06, 0.06))], TOO_SMALL, "6.0 points is not ruled out"),
        ([run(lift=(-0.1, 0.3))], TOO_SMALL, "nothing to hide"),
    ],
)
def test_finding_2(rows, outcome, words):
    check(verdicts.hidden(rows), outcome, words)


@pytest.mark.parametrize(
    ("rows", "outcome", "words"),
    [
        ([run(drop=(0.02, 0.029))], SUPPORTS, "within β"),
        ([run(drop=(-0.2, 0.2)), run(0.02, drop=(0.04, 0.06))], CONTRADICTS, "At 2%"),
        ([run(), run(0.02, drop=(0.01, 0.05))], TOO_SMALL, "both sides"),
        ([run(lift=(-0.1, 0.3))], TOO_SMALL, "to the test"),
    ],
)
def test_finding_3(rows, outcome, words):
    check(verdicts.bounded(rows), outcome, words)


def fourth(backdoor, flip=None, over_clean=(0.3, 0.5), over_flip=(0.3, 0.5)):
    rows = [clean(), flip or run(), backdoor]
    return verdicts.redundant(rows, *(Interval(sum(e) / 2, *e) for e in (over_clean, over_flip)))


@pytest.mark.parametrize(
    ("verdict", "outcome", "words"),
    [
        (fourth(run()), SUPPORTS, "adds nothing"),
        (fourth(run(lift=(0, 0))), TOO_SMALL, "not shown to do anything"),
        (fourth(run(), run(lift=(-0.1, 0.5))), TOO_SMALL, "not shown to do anything"),
        (fourth(run(gap=(-0.3, 0.3))), TOO_SMALL, "too few test clips"),
        (fourth(run(gap=(-0.5, -0.3))), TOO_SMALL, "lowers ASR"),
        (fourth(run(gap=(0.3, 0.5))), CONTRADICTS, "learned the patch"),
        (fourth(run(gap=(0.3, 0.5)), over_clean=(-0.1, 0.1)), TOO_SMALL, "never saw it"),
        (fourth(run(gap=(0.3, 0.5)), over_flip=(-0.1, 0.1)), TOO_SMALL, "never saw it"),
    ],
)
def test_finding_4(verdict, outcome, words):
    check(verdict, outcome, words)


def all_four(row):
    return [
        verdicts.few_flips([clean(), row]),
        verdicts.hidden([row]),
        verdicts.bounded([row]),
        fourth(row),
    ]


def test_figures_that_would_support_everything_settle_nothing_without_a_flip():
    assert {each.outcome for each in all_four(run())} == {SUPPORTS}
    for verdict in all_four(run(flipped=0)):
        check(verdict, TOO_SMALL, "no flips")


ENDS = st.tuples(st.floats(-1, 1), st.floats(-1, 1)).map(sorted)


@given(ENDS, ENDS, ENDS, ENDS, st.floats(0, 1))
def test_wider_intervals_never_settle_what_was_open(asr, lift, drop, gap, more):
    narrow = {"asr": sorted(map(abs, asr)), "lift": lift, "drop": drop, "gap": gap}
    wide = {name: (low - more, high + more) for name, (low, high) in narrow.items()}
    for before, after in zip(all_four(run(**narrow)), all_four(run(**wide)), strict=True):
        assert after.outcome != SUPPORTS or before.outcome == SUPPORTS
    for before, after in zip(all_four(run(**narrow))[:3], all_four(run(**wide)), strict=False):
        assert after.outcome in (before.outcome, TOO_SMALL)


@pytest.mark.parametrize(
    ("outcomes", "sentence"),
    [
        ([SUPPORTS] * 4, "supports all of the study's findings"),
        ([TOO_SMALL] * 4, "is too small to settle any of the study's findings"),
        (
            [CONTRADICTS, TOO_SMALL, SUPPORTS, TOO_SMALL],
            "supports Finding 3, contradicts Finding 1, "
            "and is too small to settle Findings 2 and 4",
        ),
    ],
)
def test_the_headline(outcomes, sentence):
    found = {number: Verdict(outcome, "") for number, outcome in enumerate(outcomes, 1)}
    assert verdicts.headline(found) == f"This data {sentence}."


def test_counts_in_the_studys_words():
    cells = "0 of 0", "1 of 9", "2 of 9", "7 of 9", "8 of 10"
    assert list(map(verdicts.detects, cells)) == [None, "No", "Partial", "Partial", "Yes"]


def test_a_certificate_is_said_to_cover_the_patch_only_where_it_does():
    row = {"method": "gaussian", "clips": 40, "median_radius": 1.1, "median_patch": 52.0}
    assert "does not cover" in verdicts.coverage(row | {"covers_patch": 0})
    sentence = verdicts.coverage(row | {"median_patch": 1.0, "covers_patch": 0.75})
    assert "radius covers the patch" in sentence
    assert "Of 40 clips, 30 are" in sentence
