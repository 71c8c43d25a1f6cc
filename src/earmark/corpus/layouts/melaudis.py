"""MELAUDIS keeps its labels, sites and times only in the names of its files."""

import re
from collections import defaultdict
from collections.abc import Mapping
from decimal import Decimal

from earmark import settings
from earmark.corpus.clips import Clip, Listing
from earmark.corpus.contents import Contents
from earmark.corpus.search import Fields, Search
from earmark.corpus.split_names import SplitNames

CLIP_SECONDS = 2
LABELS = {
    "Bic": "Bicycle",
    "Bus": "Bus",
    "Car": "Car",
    "MC": "Motorcycle",
    "Tram": "Tram",
    "Truck": "Truck",
}
NAME = re.compile(
    r"(?P<day>\d{4}-\d\d-\d\d)_(?P<hour>\d+)-(?P<minute>\d+)-(?P<second>\d+(?:\.\d+)?)"
    r"-(?P<site>[^_]+)_[A-Z]+_(?:NoV|(?P<count>\d+)V-(?P<vehicle>[^_]+))_"
)


def recognise(search: Search) -> Fields | None:
    """Most names, apart from those of background noise, are MELAUDIS's."""
    bases = (name.rpartition("/")[2] for name in search.contents.samples)
    matches = [bool(NAME.match(base)) for base in bases if not base.startswith("BG_")]
    return {"kind": "melaudis"} if 2 * sum(matches) > len(matches) else None


def read(dataset: settings.Dataset, splits: SplitNames, contents: Contents) -> Listing:
    """The single-vehicle clips, with those that overlap in time in one group."""
    return from_names(contents.samples)


def from_names(audio: Mapping[str, str]) -> Listing:
    """The single-vehicle clips among `audio`, which maps ids to their spelling on disk."""
    listing = Listing()
    left_out = defaultdict(list)
    recordings = defaultdict(list)
    for name in audio:
        base = name.rpartition("/")[2]
        parts = NAME.match(base)
        if base.startswith("BG_"):
            left_out["background noise"].append(name)
        elif parts and parts["count"] != "1":
            left_out["several vehicles" if parts["count"] else "no vehicle"].append(name)
        elif parts and parts["vehicle"] in LABELS:
            # Arithmetic and not a clock, because some minute fields run to 62.
            start = (int(parts["hour"]) * 60 + int(parts["minute"])) * 60 + Decimal(parts["second"])
            recordings[parts["site"], parts["day"]].append((start, name, LABELS[parts["vehicle"]]))
        else:
            listing.problems.append(
                f"{name!r} is not named as MELAUDIS names its clips, so it has no label. "
                "Restore its name or move it out of the dataset folder."
            )
    for why, names in sorted(left_out.items()):
        listing.leave_out(names, why)
    for (site, day), clips in recordings.items():
        group, end = "", Decimal(0)
        for start, name, label in sorted(clips):
            if start >= end:
                group = f"{site} {day} {start}"
            end = start + CLIP_SECONDS
            listing.clips.append(Clip(name, audio[name], label, group))
    return listing
