"""Why a batch is not clear."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from earmark.audit.verdicts import Verdict
from earmark.ridge.clips import Mask


class Reason(NamedTuple):
    """docs/screening.md lists the kinds. `facts` are plain values."""

    kind: str
    verdict: Verdict
    facts: dict[str, Any]


def verdict_of(reasons: Iterable[Reason]) -> Verdict:
    """The worst of the reasons' verdicts, or clear if there is no reason."""
    found = {each.verdict for each in reasons}
    return "suspect" if "suspect" in found else "unsure" if found else "clear"


def gathered(names: Iterable[str], among: Mask) -> dict[str, int]:
    """How many of the chosen clips have each label or group, the commonest first."""
    chosen = np.array(list(names), str)[among].tolist()
    return dict(Counter(name for name in chosen if name).most_common())
