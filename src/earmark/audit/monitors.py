"""Statistical tests to run after a training or an approval.

Each monitor corrects for its own number of tests (Bonferroni), so where its null holds it raises
any alert at all with probability at most ALPHA.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

from earmark.audit.marks import MARKS, Marks
from earmark.audit.spreads import ACCURACY_SPREAD, CLASS_SPREAD
from earmark.audit.trigger import median_and_spread
from earmark.ridge.clips import Clips, Floats, Mask

ALPHA = 0.05
LEARNED_RECALL = 1 / 3
PRIOR_SEEDS = 4  # The assumed spread counts as this many baselines, and gives way to real ones.
MOST_STAMPED = 0.1
TAIL_CLIPS = 50


@dataclass(frozen=True)
class Finding:
    """One test. `p_value` is already corrected; `clips` are the indices it points at, if any."""

    monitor: str
    subject: str
    statistic: float
    p_value: float
    alert: bool
    detail: str
    clips: tuple[int, ...] = ()


def _finding(
    monitor: str,
    subject: str,
    statistic: float,
    p_value: float,
    detail: str,
    clips: tuple[int, ...] = (),
) -> Finding:
    p_value = min(1.0, float(p_value))
    return Finding(monitor, subject, float(statistic), p_value, p_value <= ALPHA, detail, clips)


def accuracy_monitor(
    truth: Sequence[str], predicted: Sequence[str], baselines: Sequence[Sequence[str]]
) -> list[Finding]:
    """Is accuracy lower than another seed of the baselines' training would give?"""
    if not len(truth) or not len(baselines):
        return []
    right = np.array([predicted, *baselines]) == np.array(truth)
    now, usual, p_value = _shift(right, np.ones(right.shape), ACCURACY_SPREAD, -1)
    detail = f"accuracy is {now:.1%}, against {usual:.1%} in the baselines"
    # Accuracy is skewed towards the odd bad seed, which a t test at the full level would flag.
    return [_finding("accuracy", "all classes", now - usual, 2 * p_value, detail)]


def class_monitor(
    truth: Sequence[str], predicted: Sequence[str], baselines: Sequence[Sequence[str]]
) -> list[Finding]:
    """Has a class's F1 fallen, or a confusion grown, by more than a change of seed explains?"""
    if not len(truth) or not len(baselines):
        return []
    actual, said = np.array(truth), np.array([predicted, *baselines])
    present = np.unique(actual)
    tests = len(present) * len(np.union1d(present, said))
    findings = []
    for name in present:
        mine, called = actual == name, said == name
        now, usual, p_value = _shift(2.0 * (mine & called), 1.0 * mine + called, CLASS_SPREAD, -1)
        detail = f"F1 of {name} is {now:.2f}, against {usual:.2f} in the baselines"
        findings.append(_finding("class", str(name), now - usual, p_value * tests, detail))
        for other in np.setdiff1d(said[0, mine], name):
            confused = said[:, mine] == other
            now, usual, p_value = _shift(confused, np.ones(confused.shape), CLASS_SPREAD, 1)
            detail = f"{now:.0%} of {name} is called {other}, against {usual:.0%} in the baselines"
            subject = f"{name} → {other}"
            findings.append(_finding("class", subject, now - usual, p_value * tests, detail))
    return findings


def _shift(
    hits: Floats | Mask, chances: Floats, spread: float, direction: int
) -> tuple[float, float, float]:
    """Test the first model's share, sum(hits) / sum(chances), against those of the other rows.

    The variance has two parts: clips on which the models disagree, and the seed, which moves
    whole classes at once. Returns the share, the baselines' mean and a one-sided p-value.
    """
    totals = chances.sum(1, keepdims=True)
    shares = hits.sum(1, keepdims=True) / totals
    now, usual, seeds = shares[0, 0], shares[1:].mean(), len(shares) - 1
    pull = (hits - shares * chances) / totals
    # One clip's worth is added, or a class of three clips that all moved would have no variance.
    of_clips = np.square(pull[0] - pull[1:].mean(0)).sum() + 1 / totals[0, 0] ** 2
    middle = (now + usual) / 2
    freedom = PRIOR_SEEDS + seeds - 1
    assumed = PRIOR_SEEDS * spread**2 * 4 * middle * (1 - middle)
    of_seeds = (assumed + seeds * shares[1:].var()) / freedom * (1 + 1 / seeds)
    variance = of_clips + of_seeds
    freedom = variance**2 / (of_seeds**2 / freedom + of_clips**2 / totals[0, 0])  # Satterthwaite
    return now, usual, stats.t.sf(direction * (now - usual) / np.sqrt(variance), freedom)


def unlearned_monitor(truth: Sequence[str], predicted: Sequence[str]) -> list[Finding]:
    """Is a class's recall below LEARNED_RECALL? An exact binomial test that needs no baseline."""
    counts = Counter(truth)
    hits = Counter(name for name, said in zip(truth, predicted, strict=True) if name == said)
    return [
        _finding(
            "unlearned",
            str(name),
            hits[name] / count,
            stats.binom.cdf(hits[name], count, LEARNED_RECALL) * len(counts),
            f"the model recognises {hits[name]:,} of {count:,} {name} clips",
        )
        for name, count in sorted(counts.items())
    ]


def drift_monitor(before: Mapping[str, str], after: Mapping[str, str]) -> list[Finding]:
    """Have the labels moved between two approvals, given as id → label?

    Three nulls, each with an exact test: kept clips are relabelled either way between two classes
    equally often, added clips have the class mix of the old ones, and removal ignores the class.
    """
    moves = Counter((old, after[key]) for key, old in before.items() if after.get(key, old) != old)
    added = Counter(label for key, label in after.items() if key not in before)
    removed = Counter(label for key, label in before.items() if key not in after)
    old, names = Counter(before.values()), sorted({*before.values(), *after.values()})
    # Each kind of change gets an equal part of ALPHA, however many tests it holds.
    kinds = bool(moves) + bool(added) + bool(removed)
    pairs = len({frozenset(move) for move in moves})
    findings = []
    for (source, target), count in sorted(moves.items()):
        back = moves[target, source]
        p_value = stats.binom.sf(count - 1, count + back, 0.5) * 2 * pairs * kinds
        detail = f"{count:,} labels went from {source} to {target}, and {back:,} the other way"
        findings.append(_finding("drift", f"{source} → {target}", count - back, p_value, detail))
    for verb, changed, rest in (("added", added, old), ("removed", removed, old - removed)):
        if not changed or not rest:
            continue
        for name in names:
            table = [[side[name], side.total() - side[name]] for side in (changed, rest)]
            p_value = stats.fisher_exact(table).pvalue * len(names) * kinds
            share, usual = changed[name] / changed.total(), rest[name] / rest.total()
            detail = f"{name} is {share:.1%} of the {verb} clips and {usual:.1%} of the others"
            findings.append(_finding("drift", f"{name} {verb}", share - usual, p_value, detail))
    return findings


def intensity_monitor(clips: Clips, labels: Sequence[str]) -> list[Finding]:
    """Do some clips stand apart from all the rest on a mark of stamping? One finding per mark.

    The null is a tail no heavier than exponential. There the gap below the k-th highest value,
    times k, has the same exponential law for every k (Rényi), so each gap is tested against the
    mean of those below it.
    """
    if len(clips) < 20:
        return []
    marks = Marks.learn(clips)(clips)
    most, below = int(MOST_STAMPED * len(clips)), min(TAIL_CLIPS, len(clips) // 3)
    ranks = np.arange(1, most + below + 1)
    # A handful of stamped clips is the hard case, so low ranks get most of ALPHA.
    tests = ranks[:most] * (1 / ranks[:most]).sum() * len(MARKS)
    findings = []
    for (mark, meaning), values, spread in zip(
        MARKS.items(), marks.T, median_and_spread(marks)[1], strict=True
    ):
        order = np.argsort(-values, kind="stable")
        gaps = -np.diff(values[order[: len(ranks) + 1]]) * ranks
        usual = np.convolve(gaps[1:], np.ones(below) / below, "valid")
        # Real tails thicken as they go, so the bulk's spread is a floor under their scale.
        ratios = gaps[:most] / np.maximum(usual, spread)
        p_values = stats.f.sf(ratios, 2, 2 * below) * tests
        last = int(p_values.argmin())
        apart = sorted(order[: last + 1].tolist()) if p_values[last] <= ALPHA else []
        counts = Counter(labels[index] for index in apart).most_common()
        which = ", ".join(f"{count:,} {name}" for name, count in counts) or "none"
        detail = f"clips that stand apart with {meaning}: {which}"
        findings.append(
            _finding("intensity", mark, ratios[last], p_values[last], detail, tuple(apart))
        )
    return findings
