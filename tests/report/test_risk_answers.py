import shlex

import numpy as np
import pytest

from earmark.experiments.interval import Interval
from earmark.experiments.risk import times_needed
from earmark.report import risk_answers

HURT, OPEN, SMALL = (0.2, 0.05, 0.4), (0.1, -0.05, 0.3), (0.01, -0.03, 0.06)
GAIN, NO_GAIN, LOSS = (0.3, 0.1, 0.5), (0.1, -0.1, 0.3), (-0.2, -0.3, -0.1)
POOR = (0.2, 0.1, 0.4)


def row(flipped=0, attacker="random", **given):
    values = {
        "victim_recall": (0.8, 0.7, 0.9),
        "accuracy": (0.85, 0.8, 0.9),
        "lift": SMALL,
        "accuracy_gain": (-0.01, -0.04, 0.02),
        "recall_gain": (0.1, -0.1, 0.3),
        "victim_precision": (0.7, 0.5, 0.8),
        "audit_named": 5,
        "audit_flagged": 0.9,
        "times_needed": 3,
        "victim_test_clips": 100,
        "victim_test_groups": 10,
        "seeds": 5,
        "folds": 5,
    } | given
    found = {"victim": "bus", "target": "car", "flipped": flipped, "attacker": attacker}
    for name, value in values.items():
        found |= Interval(*value).columns(name) if isinstance(value, tuple) else {name: value}
    return found


def recognised(**given):
    return risk_answers.recognised(row(**given))


def harm(*rows, **clean):
    return risk_answers.harm([row(**clean), *rows], 0.1)


def hardening(gain=GAIN, *attacked, verdict="clear", **clean):
    gain = row(gain=gain, times_needed=4)
    return risk_answers.hardening([row(**clean), *attacked], gain, verdict)


def certificates(median):
    recalls = [
        row(flips=n, certified_recall=(r, 0.2, 0.9)) for n, r in ((0, 0.8), (5, 0.6), (10, 0.3))
    ]
    return risk_answers.certificates({"victim": "bus", "median_flips": median}, recalls)


def steps(verdict="clear", advice="hardened", other=None, **recalls):
    clean = [
        row(model=name, victim_recall=recalls.get(name, 0.8)) for name in ("network", "hardened")
    ]
    return [" ".join(step) for step in risk_answers.steps(verdict, advice, clean, 7, other)]


WIDE, PAIR = (0.6, 0.3, 0.85), {"victim": "tram", "target": "car"}
BOTH = row(10, lift=OPEN), row(30, lift=HURT)
SENTENCES = [  # each with an answer that must hold it, and answers that must not
    (
        "recognises 80.0% [70.0, 90.0] of the clips of bus",
        recognised(),
        recognised(victim_recall=POOR),
    ),
    (
        "misses most of them",
        recognised(victim_recall=POOR),
        recognised(victim_recall=(0.4, 0.2, 0.6)),
    ),
    ("It never says bus", recognised(victim_precision=None), recognised()),
    ("it is right 70.0% [50.0, 80.0] of the time", recognised(), recognised(victim_precision=None)),
    ("all classes is 85.0% [80.0, 90.0]", recognised(), recognised(accuracy=POOR)),
    ("come from only 10 groups", recognised(victim_recall=WIDE), recognised()),
    (
        "differs much between groups or seeds",
        recognised(victim_recall=WIDE, victim_test_groups=50),
        recognised(victim_recall=WIDE),
    ),
    ("too few training clips", harm(row(0)), harm(row(0), row(1))),
    ("30 wrong labels at random did clear harm", harm(*BOTH), harm(row(30, lift=OPEN))),
    (
        "10 wrong labels chosen for harm did clear harm: the recall of bus went from 80% to 20%",
        harm(*BOTH, row(10, "chosen", lift=HURT, victim_recall=POOR)),
        harm(*BOTH, row(50, "chosen", lift=HURT, victim_recall=POOR)),
    ),
    ("Fewer may hurt too", harm(row(10, lift=HURT)), harm(*BOTH), harm(row(1, lift=HURT))),
    (
        "noticed each attack that hurt. With the smallest, it named the class pair in 4 of 5 folds",
        harm(row(30, lift=HURT, audit_named=4), row(10, audit_named=0)),
        harm(row(30, lift=HURT, audit_named=4), row(50, lift=HURT, audit_named=3)),
    ),
    (
        "cannot be relied on to notice: with 50 wrong labels at random, it named the class pair in "
        "2 of 3 seeds, and flagged 90%",
        harm(*BOTH, row(50, lift=HURT, audit_named=2, seeds=3, folds=None)),
        harm(*BOTH, row(50, lift=HURT, audit_named=3, seeds=3, folds=None)),
    ),
    (
        "already misses most clips of bus",
        harm(row(10), victim_recall=POOR),
        harm(row(10)),
        harm(*BOTH, victim_recall=POOR),
    ),
    ("does not mean safe", harm(row(10), row(30, lift=OPEN)), harm(row(10)), harm(*BOTH)),
    (
        "Up to 30 wrong labels raised the share of bus that is called car by less than 10 points",
        harm(row(10), row(30)),
        harm(row(10, lift=OPEN), row(30)),
        harm(row(10), row(30), victim_recall=POOR),
    ),
    (
        "too small to tell whether 10 wrong labels at random would hurt",
        harm(*BOTH),
        harm(row(10), row(30, lift=HURT)),
        harm(row(10, lift=OPEN), row(5, lift=HURT)),
    ),
    ("About 200 more test clips of bus, from 20 new groups, would", harm(*BOTH), harm(row(10))),
    ("About 200 more test clips of bus would", harm(*BOTH, victim_test_groups=100), harm(*BOTH)),
    ("Even 16 times as many", harm(row(10, lift=OPEN, times_needed=None)), harm(*BOTH)),
    (
        "Use the hardened model",
        hardening(),
        hardening(NO_GAIN),
        hardening(accuracy_gain=(-0.03, -0.1, 0.04)),
        hardening(accuracy_gain=(-0.01, -0.015, -0.005)),
        hardening(recall_gain=LOSS),
        hardening(verdict="suspect"),
    ),
    (
        "but at a cost",
        hardening(accuracy_gain=LOSS),
        hardening(),
        hardening(LOSS, accuracy_gain=LOSS),
    ),
    ("Keep the network", hardening(LOSS), hardening(NO_GAIN)),
    ("Neither model was shown", hardening(NO_GAIN), hardening(), hardening(LOSS)),
    ("About 300 more test clips", hardening(NO_GAIN), hardening()),
    ("recall by +30.0 points [10.0, 50.0]", hardening(), hardening(LOSS)),
    ("accuracy by −1.0 points [−4.0, 2.0]", hardening(), hardening(accuracy_gain=GAIN)),
    ("it is right 20.0% [10.0, 40.0]", hardening(victim_precision=POOR), hardening()),
    ("Mend the labels before", hardening(verdict="suspect"), hardening(verdict="unsure")),
    (
        "cannot be relied on to notice: with 30 wrong labels",
        harm(row(10, audit_named=0), row(30, audit_named=1)),
        harm(row(10, audit_named=0), row(30)),
    ),
    ("Ship nothing yet", steps(hardened=0.3), steps(network=0), steps(advice="unknown", network=0)),
    ("With no attack it recognised 60% of bus", steps(hardened=0.6), steps(network=0.6)),
    ("It misses most clips of bus", hardening(victim_recall=POOR), hardening()),
    ("not immune. 30 wrong labels", hardening(GAIN, *BOTH), hardening(GAIN, row(30, lift=OPEN))),
    ("certified against 7 flips or more", certificates(7), certificates(0)),
    (
        "any 5 training labels changed, to any classes, the recall is at least 60.0%",
        certificates(9),
        certificates(10),
    ),
    ("At most half of the recognised", certificates(0), certificates(None), certificates(5)),
    ("No clip of bus", certificates(None), certificates(0)),
    ("earmark export", steps("unsure"), steps("suspect")),
    ("earmark repair", steps("suspect"), steps("unsure")),
    ("earmark approve", steps("suspect"), steps()),
    ("Measure again", steps("suspect"), steps()),
    ("review.html", steps("unsure"), steps()),
    (
        "export results/hardened/clean/seed-7",
        steps(),
        steps(advice="network"),
    ),
    (
        "export results/clean/seed-7",
        steps(advice="unknown"),
        steps(),
        steps(advice="unknown", network=0),
    ),
    ("Or ship the network", steps(advice="trade-off"), steps(advice="network")),
    ("attack.victim=tram attack.target=car", steps(other=PAIR), steps("suspect", other=PAIR)),
]


@pytest.mark.parametrize("case", SENTENCES, ids=[case[0][:40] for case in SENTENCES])
def test_a_sentence_appears_only_where_the_figures_support_it(case):
    sentence, *answers = case
    held = [sentence in " ".join(lines).replace("\u00a0", " ") for lines in answers]
    assert held == [True] + [False] * (len(held) - 1), answers


def test_a_class_name_stays_one_word_of_a_command():
    name = 'it\'s $(touch x); "no"'
    *_, last = steps(other={"victim": name, "target": "car"})
    assert shlex.split(last)[-2:] == [f"attack.victim={name}", "attack.target=car"]


def test_the_data_that_would_settle_a_question_grows_as_the_effect_shrinks():
    groups = np.arange(100) // 5

    def needed(lifted):
        lifts = np.zeros((5, 100))
        lifts[:, np.arange(lifted) * 7 % 100], lifts[:, [1, 52, 93]] = 1, -1
        return times_needed(lifts, groups, Interval.above)

    assert needed(40) == 1 and 1 < needed(10) < needed(7) and needed(3) is None
