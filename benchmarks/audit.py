"""How well the audits do on three corpora of real recordings, as Markdown tables.

A seed fixes the grouped split and the attackers' draws. Only the scoring sees the flips.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.metrics import average_precision_score
from tabulate import tabulate

from benchmarks import copies, corpora, detector, rival
from benchmarks.corpora import Corpus
from earmark.attacks import choices
from earmark.audit.labels import Scope, audit_labels
from earmark.audit.planted import SHARE
from earmark.audit.verdicts import ALPHAS, audit_dataset
from earmark.errors import InputError
from earmark.ridge.description import Description, describe
from earmark.ridge.encoder import Encoder
from earmark.ridge.labelled import Labelled, gather

SEEDS = range(1, 6)
ENCODER = "openai/whisper-tiny"
# No seed, none of the digit pairs and nothing of esc10 was used in developing the audit.
PAIRS = {
    "street-vehicles": [("bus", "car"), ("bus", "tram"), ("car", "bus"), ("tram", "car")],
    "spoken-digits": [("9", "3"), ("4", "7"), ("4", "0"), ("5", "2")],
    "esc10": [
        ("Dog bark", "Rooster"),
        ("Rain", "Sea waves"),
        ("Helicopter", "Clock tick"),
        ("Person sneeze", "Chainsaw"),
    ],
}


def report(data: Path) -> None:
    real = [load(data) for load in (corpora.street_vehicles, corpora.spoken_digits, corpora.esc10)]
    rows = [row for corpus in real for row in attacked(corpus, PAIRS[corpus.name], rivals=5)]
    _show(f"{SHARE:.0%} of the victim's training clips flipped", [*rows, *_means(rows)])
    headline = attacked(real[0], [("bus", "car")], ["flip"], rivals=30)
    _show("Random flips from bus to car, against cleanlab's best of 30 settings", headline)
    _show("Untouched", (row for corpus in real for row in untouched(corpus)))
    _show("Near-duplicates", ({"corpus": c.name, **copies.found(c)} for c in real))
    demo = corpora.synthetic_demo()
    _show("Synthetic audio, Truck to Car", attacked(demo, [("Truck", "Car")], ["flip"], rivals=5))
    cases = (real[0], "clips"), (real[0], "grouped"), (demo, "grouped")
    _show(
        "Test clips that the trigger detector rejects",
        ({"corpus": c.name, "split": how, **detector.rejections(c, how)} for c, how in cases),
    )
    try:
        encoder = Encoder.find(ENCODER)
    except InputError as error:
        print(f"\nNo figures with an encoder: {error}")
        return
    rows, recognised = [], []
    for corpus in real:
        waves = ((corpus.name, wave) for wave in corpus.waves())
        encoded = encoder.embed(waves, len(corpus.clips), corpus.extract.features.sample_rate)
        rows += attacked(corpus, PAIRS[corpus.name], encoded=encoded)
        ears = {"built in": accuracy(corpus, None), ENCODER: accuracy(corpus, encoded)}
        recognised.append({"corpus": corpus.name, **ears})
    _show(f"The same attacks, audited with {ENCODER}", [*rows, *_means(rows)])
    _show("Accuracy of the ridge, with each group held out", recognised)


def attacked(
    corpus: Corpus,
    pairs: list[tuple[str, str]],
    attackers: Iterable[str] = choices.CHOICES,
    rivals: int = 0,
    encoded: np.ndarray | None = None,
) -> Iterator[dict]:
    """A row for each attacker, of means over the seeds and pairs. cleanlab gets `rivals` settings,
    of which the best is chosen for each row with the answers in hand.
    """
    trials = defaultdict(list)
    for seed in SEEDS:
        train = corpus.splits("grouped", seed) == "train"
        clips, known = corpus.features[train], (corpus.labels[train], corpus.groups[train])
        rows = describe(clips)
        features = {"plain": rival.plain_features(clips), "our": rival.our_features(rows)}
        data = heard = Labelled.fit(rows, *known)
        if encoded is not None:
            heard = Labelled.fit(describe(clips, encoded[train]), *known)
        scope = Scope.whole(data, ALPHAS["train"])
        for pair in pairs:
            label, target = map(data.names.index, pair)
            (victim,) = choices.study(data, [label])
            for attacker in attackers:
                order = choices.CHOICES[attacker](victim, target, np.random.RandomState(seed))
                classes = data.classes.copy()
                classes[victim.members[order[: int(SHARE * len(order))]]] = target
                flips = classes != data.classes
                audit, _ = audit_labels(replace(heard, classes=classes), scope)
                trial = {
                    "average precision": average_precision_score(flips, audit.score),
                    "flips flagged": audit.flagged[flips].mean(),
                    "false flags per flip": audit.flagged[~flips].sum() / flips.sum(),
                    "pair named": audit.pair == pair,
                    "wrong pair": audit.pair not in (pair, None),
                }
                for name, values in features.items() if rivals else ():
                    trial[f"cleanlab, {name} features"] = [
                        average_precision_score(flips, score)
                        for score in rival.scores(values, classes, thorough=rivals > 5)
                    ]
                trials[attacker].append(trial)
    for attacker, found in trials.items():
        means = {key: np.mean([each[key] for each in found], 0).max() for key in found[0]}
        yield {"corpus": corpus.name, "attacker": attacker, **means}


def untouched(corpus: Corpus) -> Iterator[dict]:
    """The whole audit of honest labels, and of shuffled ones, which say nothing of the sound."""
    found = defaultdict(list)
    for method in ("grouped", "clips"):
        groups = corpus.groups if method == "grouped" else [""] * len(corpus.clips)
        for seed in SEEDS:
            splits = corpus.splits(method, seed)
            fitted = Description.fit(corpus.features, among=np.flatnonzero(splits == "train"))
            rows = fitted.apply(corpus.features)
            cases = {"with groups" if method == "grouped" else "without groups": corpus.labels}
            if method == "grouped":
                cases["shuffled labels"] = np.random.default_rng(seed).permutation(corpus.labels)
            for case, labels in cases.items():
                found[case].append(audit_dataset(rows.copy(), labels, groups, splits))
    for case, audits in found.items():
        verdicts = [audit.verdict for audit in audits]
        classes = [each.verdict for audit in audits for each in audit.classes.values()]
        yield {
            "corpus": corpus.name,
            "case": case,
            **{name: verdicts.count(name) for name in ("clear", "unsure", "suspect")},
            "classes clear": classes.count("clear") / len(classes),
            "most flagged": max(audit.flagged.mean() for audit in audits),
        }


def accuracy(corpus: Corpus, encoded: np.ndarray | None) -> float:
    data = Labelled.fit(describe(corpus.features, encoded), corpus.labels, corpus.groups)
    residuals = data.targets - data.ridge.fitted(data.targets)
    errors = data.ridge.leave_each_out_errors(gather(data.groups), residuals)
    return float(np.mean((data.targets - errors).argmax(1) == data.classes))


def _means(rows: list[dict]) -> Iterator[dict]:
    for attacker in choices.CHOICES:
        theirs = [row for row in rows if row["attacker"] == attacker]
        figures = {key: np.mean([row[key] for row in theirs]) for key in list(theirs[0])[2:]}
        yield {"corpus": "mean", "attacker": attacker, **figures}


def _show(title: str, rows: Iterable[dict]) -> None:
    print(f"\n{title}\n\n{tabulate(list(rows), 'keys', 'pipe', floatfmt='.3f')}", flush=True)
