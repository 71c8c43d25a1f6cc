"""One model's scores on held-out clips."""

from collections import Counter
from collections.abc import Sequence
from typing import Any


def share(part: int, whole: int) -> float | None:
    """None where there is nothing to measure, as for a class that a fold does not test."""
    return part / whole if whole else None


def of_model(
    truth: Sequence[str], predicted: Sequence[str], classes: Sequence[str], victim: str, target: str
) -> dict[str, Any]:
    """`confusion` has a row for each true class. A class never predicted has precision 0."""
    pairs = Counter(zip(truth, predicted, strict=True))
    support, claimed = Counter(truth), Counter(predicted)
    per_class = {
        label: {
            "precision": pairs[label, label] / max(claimed[label], 1),
            "recall": share(pairs[label, label], support[label]),
            "f1": share(2 * pairs[label, label], support[label] + claimed[label]),
            "support": support[label],
        }
        for label in classes
    }
    return {
        "victim": victim,
        "target": target,
        "accuracy": sum(pairs[label, label] for label in classes) / len(truth),
        "asr": share(pairs[victim, target], support[victim]),
        "victim_recall": per_class[victim]["recall"],
        "beta": support[victim] / len(truth),
        "classes": list(classes),
        "per_class": per_class,
        "confusion": [[pairs[true, said] for said in classes] for true in classes],
    }
