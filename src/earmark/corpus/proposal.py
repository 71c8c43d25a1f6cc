"""A first config for a dataset, with the reasons for its values as comments."""

import json
import statistics
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from earmark.corpus import split
from earmark.corpus.clips import Listing
from earmark.corpus.survey import survey
from earmark.errors import InputError, bullets
from earmark.features import decode
from earmark.project import Project
from earmark.settings import Split
from earmark.tsv import decimal_text

_STUDY_RATES = 0.005, 0.01, 0.02
_LONGEST_SECONDS = 5.0
_TEMPLATE = """\
# Written by `earmark init`. Earmark's config/README.md explains every setting.
dataset:
  # Approvals go by this name, so keep it if the folder moves.
{dataset}
{hints}
# `grouped` keeps related clips in one split; `clips` ignores how they are related.
split: {{method: grouped, seed: 0}}

attack:
  victim: {victim}  # the rarest class, whose training labels are flipped
  target: {target}  # the commonest class, which they are flipped to
  # Shares of the whole dataset: {flips} flips, of about {victims} victim training clips.
  rates: [{rates}]

seeds: [0, 1, 2]
model: {{channels: [16, 32, 64, 128]}}
train: {{epochs: 20}}
"""
_SECONDS = "  # Longer clips are cut to their loudest `seconds`, and shorter ones are padded.\n"
_GROUPS = (
    "  # Clips of one recording or site should share a split. To say which those are, list the\n"
    "  # clips in a table and name the column: columns: {group: site}\n"
)


@dataclass(frozen=True)
class Proposal:
    text: str
    counts: Counter[str]
    victim: str
    target: str
    listing: Listing


def _yaml(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)  # JSON is YAML, and keeps "no" and "1" as text.


def _seconds(folder: Path, listing: Listing) -> float:
    lengths = []
    for clip in listing.clips[:: max(1, len(listing.clips) // 200)]:
        with suppress(InputError, OSError):  # The first run lists every unreadable clip.
            lengths.append(decode.duration(folder / clip.file))
    return min(max(round(statistics.median(lengths or [2.0]), 1), 0.2), _LONGEST_SECONDS)


def _rates(clips: int) -> list[float]:
    """The study's, raised until the lowest flips at least one label."""
    scale = next(scale for scale in (1, 2, 4, 10, 20, 50) if clips * scale >= 200 or scale == 50)
    return [round(rate * scale, 6) for rate in _STUDY_RATES]


def propose(project: Project, data: Path) -> Proposal:
    fields, listing = survey(data, project.own_folders)
    counts = Counter(sorted(clip.label for clip in listing.clips))
    if len(counts) < 2:
        raise InputError(
            f"{data} needs clips of at least two classes: one folder for each, or a table of "
            f"files and labels.\n{bullets(listing.problems)}".strip()
        )
    folder = Path(fields["path"])
    hints = "" if any(clip.group for clip in listing.clips) else _GROUPS
    if fields["kind"] != "arrays":
        fields["seconds"], hints = _seconds(folder, listing), _SECONDS + hints
    family = split.relatives(listing.clips, {clip.id: clip.id for clip in listing.clips})
    splits = split.assign(listing.clips, family, Split(), {})
    listing.problems += split.split_problems(listing.clips, splits)
    (target, _), *_, (victim, victims) = counts.most_common()
    rates = _rates(counts.total())
    text = _TEMPLATE.format(
        dataset="\n".join(f"  {key}: {_yaml(value)}" for key, value in fields.items()),
        hints=hints,
        victim=_yaml(victim),
        target=_yaml(target),
        flips=", ".join(str(int(rate * counts.total() + 1e-9)) for rate in rates),
        victims=round(0.7 * victims),
        rates=", ".join(map(decimal_text, rates)),
    )
    return Proposal(text, counts, victim, target, listing)
