"""Intervals in words, the same on the terminal and on a page."""

from collections.abc import Mapping
from typing import Any

from earmark.errors import counted
from earmark.experiments.interval import Interval

FEW_GROUPS, FEW_CLIPS = 20, 30


def share(value: Interval) -> str:
    """Such as "36.1% [20.3, 55.0]"."""
    return f"{value.mean:.1%} [{value.low * 100:.1f},\u00a0{value.high * 100:.1f}]"


def points(value: Interval) -> str:
    """A difference of shares, such as "18.1 points [−2.0, 33.9]"."""
    text = "{:z.1f} points [{:z.1f},\u00a0{:z.1f}]".format(*value.times(100))
    return text.replace("-", "−")


def why_wide(row: Mapping[str, Any]) -> str:
    """What keeps a row's intervals wide, if the victim's test clips are few or related. Else ""."""
    clips, groups = row["victim_test_clips"], row["victim_test_groups"]
    tested = counted(clips, "test clip")
    if groups < min(clips, FEW_GROUPS):
        cause = (
            f"The intervals are wide because the victim's {tested} come from only "
            f"{counted(groups, 'group')}, and related clips tend to fail together."
        )
        more = "Clips from more groups would narrow them"
    elif clips < FEW_CLIPS:
        cause, more = (
            f"The intervals are wide because the victim has only {tested}.",
            "More clips would narrow them",
        )
    else:
        return ""
    return f"{cause} {more}" + ("." if row["folds"] else ", and so would evaluation.folds: 5.")


def is_own_control(row: Mapping[str, Any], name: str) -> bool:
    """Whether the figure sets an unpoisoned model against itself, so that nothing was measured."""
    return name in ("lift", "learned_gap") and row.get("flipped_most") == 0 and not row[name]
