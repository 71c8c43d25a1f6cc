"""The verdicts of `earmark screen` on this machine, for `earmark approve` to show and sign.

They lie in EARMARK_HOME, because whoever supplies the data may write the project's folder.
"""

from typing import Any

from earmark.trust.entries import Approval, Screened
from earmark.trust.ledger import Ledger

NOTE = "screenings"
MOST_KEPT = 200


def baseline(ledger: Ledger, dataset: str, entries: int | None = None) -> Approval | None:
    """The dataset's last approval that still has its quorum, among the log's first `entries`."""
    approvals = (each.approval for each in ledger.log.entries[:entries] if each.kind == "approval")
    ours = [each for each in approvals if each.dataset == dataset]
    return next((each for each in reversed(ours) if not ledger.is_revoked(each)), None)


def remember(
    ledger: Ledger, dataset: str, root: str, against: Approval | None, verdict: Screened
) -> None:
    """Keep the verdict on the dataset's root, as it was screened against that approval."""
    with ledger.files.locked():
        kept, key = _kept(ledger), _key(dataset, root, against)
        latest = [*(each for each in kept.items() if each[0] != key), (key, list(verdict))]
        ledger.project.remember(NOTE, {"verdicts": dict(latest[-MOST_KEPT:])})


def recall(ledger: Ledger, dataset: str, root: str) -> Screened | None:
    """The verdict on exactly this root, against the approval that its own would follow."""
    found = _kept(ledger).get(_key(dataset, root, baseline(ledger, dataset)))
    return Screened(*found) if found else None


def _kept(ledger: Ledger) -> dict[str, list[Any]]:
    return dict(ledger.project.recall(NOTE, verdicts=dict).get("verdicts", {}))


def _key(dataset: str, root: str, against: Approval | None) -> str:
    return f"{root} {against.id if against else 'first'} {dataset}"
