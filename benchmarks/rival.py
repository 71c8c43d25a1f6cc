"""cleanlab's rankings of the same labels, from five-fold probabilities."""

import itertools
from collections.abc import Iterator

import numpy as np
from cleanlab.rank import get_label_quality_scores
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.svm import SVC

# Its rankings, and whether to adjust the probabilities for class imbalance.
SCORINGS = [
    *itertools.product(("self_confidence", "normalized_margin"), (False, True)),
    ("confidence_weighted_entropy", False),
]
DIMENSIONS = 384  # of the description, largest first


def plain_features(clips: np.ndarray) -> np.ndarray:
    """Each mel bin's mean and deviation, standardised."""
    features = np.hstack([clips.mean(2, np.float32), clips.std(2, np.float32)])
    return (features - features.mean(0)) / (features.std(0) + 1e-9)


def our_features(rows: np.ndarray) -> np.ndarray:
    """Earmark's description, with the same total variance as standardised features."""
    rows = rows[:, :DIMENSIONS] - rows[:, :DIMENSIONS].mean(0)
    return rows / rows.std()


def scores(features: np.ndarray, classes: np.ndarray, thorough: bool) -> Iterator[np.ndarray]:
    """Each setting's scores, highest for the most suspect: 5 settings, or 30 if `thorough`."""
    models = [LogisticRegression(C=0.03, class_weight="balanced", tol=1e-3, max_iter=1000)]
    if thorough:
        models = [
            model
            for weights in (None, "balanced")
            for model in (
                LogisticRegression(max_iter=1000, class_weight=weights),
                LogisticRegression(C=0.03, max_iter=1000, class_weight=weights),
                CalibratedClassifierCV(SVC(C=10, class_weight=weights), cv=3, ensemble=False),
            )
        ]
    folds = StratifiedKFold(shuffle=True, random_state=0)
    for model in models:
        shares = cross_val_predict(model, features, classes, cv=folds, method="predict_proba")
        for method, adjust in SCORINGS:
            yield -get_label_quality_scores(
                classes, shares, method=method, adjust_pred_probs=adjust
            )
