"""How well the label audit and the trigger detector do, over seeds 0 to 4.

A seed fixes the split, the thinning, the flips and the patches. Only the scoring sees them.
"""

import itertools
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from cleanlab.filter import find_label_issues
from cleanlab.rank import get_label_quality_scores
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from earmark import files, settings
from earmark.attacks import triggers
from earmark.audit.labels import audit_labels
from earmark.audit.trigger import TriggerDetector
from earmark.corpus import demo, reading, split
from earmark.features.extract import Extractor

SEEDS = range(5)
FLIPPED = 0.26
# cleanlab's rankings, and whether to adjust the probabilities for class imbalance.
SCORINGS = [
    *itertools.product(("self_confidence", "normalized_margin"), (False, True)),
    ("confidence_weighted_entropy", False),
]


class Corpus:
    def __init__(self, folder: Path, group: str) -> None:
        columns = settings.Columns(group=group)
        dataset = settings.Dataset(
            kind="table", path=str(folder), table="clips.csv", columns=columns
        )
        self.clips = reading.read(dataset, settings.Split(), folder).clips
        self.labels = np.array([clip.label for clip in self.clips])
        self.groups = np.array([clip.group for clip in self.clips])
        extract = Extractor(settings.Features(), dataset.seconds)
        self.audio, plain, toned = {}, [], []
        for clip in self.clips:
            data = (folder / clip.file).read_bytes()
            self.audio[clip.id], wave = files.sha256(data), extract.waveform(data, clip.id)
            plain.append(extract.spectrogram(wave))
            wave = triggers.tone(wave, settings.Tone(), extract.features.sample_rate)
            toned.append(extract.spectrogram(wave))
        self.features, self.toned = np.array(plain), np.array(toned)

    def splits(self, method: str, seed: int, buses: int | None = None) -> list[np.ndarray]:
        """The indices of the train, val and test clips, with at most `buses` buses among them."""
        every_bus = np.random.default_rng(seed).permutation(np.flatnonzero(self.labels == "bus"))
        gone = set(every_bus[buses:] if buses else ())
        kept = [clip for index, clip in enumerate(self.clips) if index not in gone]
        family = split.relatives(kept, self.audio)
        homes = split.assign(kept, family, settings.Split(method=method, seed=seed), {})
        where = np.array([homes.get(clip.id, "") for clip in self.clips])
        return [np.flatnonzero(where == name) for name in ("train", "val", "test")]


def quality(data: Path) -> Iterator[dict]:
    """Rows of `task`, `case`, `method` and that task's figures, each a mean over the seeds."""
    corpus = Corpus(data / "street-vehicles", "recordist")
    yield from _labels(corpus, "bus → car", ("bus", "car"))
    yield from _labels(corpus, "bus → car, 60 buses", ("bus", "car"), buses=60)
    yield from _labels(corpus, "untouched", None)
    yield from _labels(corpus, "bus → car, grouped split", ("bus", "car"), "grouped")
    yield from _labels(corpus, "untouched, grouped split", None, "grouped")
    for pair in itertools.permutations(("bus", "car", "tram"), 2):
        if pair != ("bus", "car"):
            yield from _labels(corpus, " → ".join(pair), pair)
    for method in ("clips", "grouped"):
        yield from _triggers(corpus, f"{method} split", method)
    with tempfile.TemporaryDirectory() as folder:
        demo.write(Path(folder), 2400, 2.0, 0)
        corpus = Corpus(Path(folder), "group")
    yield from _labels(corpus, "Truck → Car, synthetic demo", ("Truck", "Car"), "grouped")
    yield from _labels(corpus, "untouched, synthetic demo", None, "grouped")
    yield from _triggers(corpus, "synthetic demo", "grouped")


def _labels(
    corpus: Corpus,
    case: str,
    pair: tuple[str, str] | None,
    method: str = "clips",
    buses: int | None = None,
) -> Iterator[dict]:
    trials = defaultdict(list)
    for seed in SEEDS:
        train = corpus.splits(method, seed, buses)[0]
        clips, labels = corpus.features[train], corpus.labels[train]
        if pair:
            victims = np.random.default_rng(seed).permutation(np.flatnonzero(labels == pair[0]))
            labels[victims[: round(FLIPPED * len(victims))]] = pair[1]
        flipped = labels != corpus.labels[train]
        audit = audit_labels(clips, labels, corpus.groups[train])
        figures = _scored(audit.score, audit.flagged, flipped)
        trials["Earmark"].append(figures | {"pair_right": audit.pair == pair})
        for name, score, flagged in _cleanlab(clips, labels, seed):
            trials[name].append(_scored(score, flagged, flipped))
    means = {
        name: {figure: float(np.mean([row[figure] for row in rows])) for figure in rows[0]}
        for name, rows in trials.items()
    }
    ours, default, *_ = means.values()
    # cleanlab's best setting is chosen afterwards, for each case, with the answers in hand.
    best = max(
        list(means.values())[1:], key=lambda row: row.get("average_precision", -row["flagged"])
    )
    for name, row in (("Earmark", ours), ("cleanlab, default", default), ("cleanlab, best", best)):
        yield {"task": "labels", "case": case, "method": name, **row}


def _scored(score: np.ndarray, flagged: np.ndarray, flipped: np.ndarray) -> dict[str, float]:
    if not flipped.any():
        return {"flagged": flagged.mean()}
    return {
        "average_precision": average_precision_score(flipped, score),
        "flagged": flagged.mean(),
        "recall": flagged[flipped].mean(),
        "precision": flipped[flagged].sum() / max(1, flagged.sum()),
    }


def _cleanlab(
    clips: np.ndarray, labels: np.ndarray, seed: int
) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Scores and flags on per-bin means and deviations. The first setting is cleanlab's default."""
    features = np.hstack([clips.mean(2, np.float32), clips.std(2, np.float32)])
    classes = np.unique(labels, return_inverse=True)[1]
    order = np.random.default_rng(seed).permutation(len(classes))
    for weights in (None, "balanced"):
        for model in (
            LogisticRegression(max_iter=1000, class_weight=weights),
            LogisticRegression(C=0.03, max_iter=1000, class_weight=weights),
            CalibratedClassifierCV(SVC(C=10, class_weight=weights), cv=3, ensemble=False),
        ):
            pipeline = make_pipeline(StandardScaler(), model)
            shares = cross_val_predict(
                pipeline, features[order], classes[order], method="predict_proba"
            )[np.argsort(order)]
            flagged = find_label_issues(classes, shares, n_jobs=1)
            for scoring, adjust in SCORINGS:
                score = get_label_quality_scores(
                    classes, shares, method=scoring, adjust_pred_probs=adjust
                )
                yield f"{model} {scoring} {adjust}", -score, flagged


def _triggers(corpus: Corpus, name: str, method: str) -> Iterator[dict]:
    rejected = defaultdict(list)
    for seed in SEEDS:
        train, val, test = (corpus.features[part] for part in corpus.splits(method, seed))
        extremes = float(train.min()), float(train.max())
        cases = {"clean": test}
        for strength in (1, 0.5, 0.25):
            rng = np.random.default_rng(seed)
            cases[f"patch, strength {strength}"] = [
                triggers.patch(clip, _anywhere(rng, clip.shape, strength), extremes[1])
                for clip in test
            ]
        cases["blend"] = [triggers.blend(clip, settings.Blend(), extremes) for clip in test]
        cases["tone"] = corpus.toned[corpus.splits(method, seed)[2]]
        detector = TriggerDetector.fit(train, val)
        for case, clips in cases.items():
            rejected[case].append(detector.flags(np.array(clips)).mean())
    for case, shares in rejected.items():
        row = {"task": "triggers", "case": f"{case}, {name}", "method": "Earmark"}
        yield row | {"flagged": float(np.mean(shares))}


def _anywhere(rng: np.random.Generator, shape: tuple[int, ...], strength: float) -> settings.Patch:
    size = rng.integers(6, 25, 2)
    row, column = rng.integers(np.array(shape) - size + 1).tolist()
    return settings.Patch(size=size.tolist(), row=row, column=column, strength=strength)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("Usage: python benchmarks/audit.py DATA, the folder that holds street-vehicles")
    for found in quality(Path(sys.argv[1])):
        cells = (f"{k} {v:.3f}" if isinstance(v, float) else v for k, v in found.items())
        print(*cells, sep="\t", flush=True)
