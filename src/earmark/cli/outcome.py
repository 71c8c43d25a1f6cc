"""What one check of `earmark verify` found."""

from dataclasses import dataclass, field
from typing import Any

from earmark.trust import gate
from earmark.trust.entries import Approval


@dataclass
class Outcome:
    lines: list[str] = field(default_factory=list)
    facts: dict[str, Any] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)
    out_of_date: dict[str, str] = field(default_factory=dict)


def in_words(approval: Approval) -> str:
    """An approval's root, its signers and their reason."""
    keys = ", ".join(keyid[:16] for keyid in approval.signers)
    signed = f"approval {approval.index} of '{approval.dataset}', {approval.time}, by key {keys}"
    return "\n".join(
        [f"root {approval.root}", f"{signed}: {approval.reason!r}", *gate.limits(approval)]
    )
