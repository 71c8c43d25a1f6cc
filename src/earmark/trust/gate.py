"""The one comparison that decides whether data may be trained on."""

from collections.abc import Mapping, Sequence
from typing import Any

from earmark.errors import RootMismatchError
from earmark.trust import diff, manifest, proposals
from earmark.trust.entries import Approval
from earmark.trust.ledger import Ledger
from earmark.trust.manifest import Sample

MISMATCH = "✗ MERKLE ROOT MISMATCH — ABORT"


def limits(approval: Approval) -> list[str]:
    """What the approval leaves open, in words."""
    if approval.covers_groups:
        return []
    return [
        f"Approval {approval.index} is from release 0.1, and does not cover groups. "
        "`earmark approve` adds them."
    ]


def check(
    ledger: Ledger,
    dataset: str,
    samples: Sequence[Sample],
    made_with: Mapping[str, Any],
    most: int | None = 10,
) -> Approval:
    """The approval in force, if `samples` have its root."""
    approval, root = ledger.in_force(dataset), manifest.root(samples)
    if root == approval.root:
        return approval
    changes = diff.compare(ledger.samples(approval), samples, vars(approval), made_with)
    if most:  # Every kind of change should fit on one screen.
        most = max(1, most // max(1, len(changes.changes)) - 1)
    lines = [
        f"Dataset '{dataset}' is not what was approved.",
        f"approved  {approval.root}  (approval {approval.index}, {approval.time})",
        f"found     {root}",
        *changes.lines(most),
    ]
    if earlier := [each for each in ledger.history(dataset) if each.root == root]:
        lines.append(f"This is the older data of approval {earlier[-1].index}, since replaced.")
    waiting = (each for each in proposals.pending(ledger) if each.kind == "approval")
    if any(each.approval.root == root for each in waiting):
        lines.append("Its approval is pending: `earmark log` says who has signed.")
    lines.append("Restore the data or, if the change is meant: earmark approve --reason TEXT")
    raise RootMismatchError("\n  ".join([MISMATCH, *lines]))
