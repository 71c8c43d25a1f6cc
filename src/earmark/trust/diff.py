"""What changed between two manifests, in the terms that a curator decides by."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from earmark.trust.manifest import Sample, in_split, without_groups

_HEADINGS = {
    "label": "{n} label{s} {before} → {after}",
    "split": "{n} clip{s} moved {before} → {after}",
    "group": "{n} clip{s} with another group",
    "added": "{n} clip{s} added to {after}",
    "removed": "{n} clip{s} removed from {before}",
    "audio": "{n} clip{s} of {before} with altered audio",
    "features": "{n} clip{s} with changed features and unchanged audio",
}


@dataclass(frozen=True)
class Change:
    kind: str
    before: str
    after: str
    ids: list[str]

    def heading(self) -> str:
        n = len(self.ids)
        return _HEADINGS[self.kind].format(n=f"{n:,}", s="" if n == 1 else "s", **vars(self))


@dataclass(frozen=True)
class Diff:
    changes: list[Change]
    causes: list[str]  # the settings or code that explain changed features and splits
    training_lost: dict[str, float]  # each class's share of training clips that it no longer has

    def lines(self, most: int | None = 10) -> list[str]:
        """The changes in words, with up to `most` ids for each. None lists them all."""
        lines = []
        for change in self.changes:
            lines += [change.heading(), *(f"    {each}" for each in change.ids[:most])]
            if most is not None and len(change.ids) > most:
                lines.append(f"    … and {len(change.ids) - most:,} more (earmark diff --all)")
        for label, share in self.training_lost.items():
            percent = f"{share:.0%}" if 0.01 <= share < 0.995 else f"{share * 100:.3g}%"
            lines.append(f"{label} lost {percent} of its training clips")
        return lines + self.causes


def compare(
    before: Sequence[Sample],
    after: Sequence[Sample],
    made_before: Mapping[str, Any],
    made_after: Mapping[str, Any],
) -> Diff:
    """`made_*` hold the `settings` and feature `code` behind each manifest."""
    if any(each and each[0].group is None for each in (before, after)):
        before, after = without_groups(before), without_groups(after)
    old, new = {s.id: s for s in before}, {s.id: s for s in after}
    found: dict[tuple[str, str, str], list[str]] = defaultdict(list)
    for name in sorted({sample.id for sample in set(before) ^ set(after)}):
        if name not in old:
            found["added", "", new[name].label].append(name)
        elif name not in new:
            found["removed", old[name].label, ""].append(name)
        else:
            was, now = old[name], new[name]
            if was.label != now.label:
                found["label", was.label, now.label].append(name)
            if was.split != now.split:
                found["split", was.split, now.split].append(name)
            if was.group != now.group:
                found["group", "", ""].append(name)
            if was.audio_sha256 != now.audio_sha256:
                found["audio", was.label, ""].append(name)
            elif was.feature_sha256 != now.feature_sha256:
                found["features", "", ""].append(name)
    order = sorted(found, key=lambda key: (list(_HEADINGS).index(key[0]), -len(found[key]), key))

    had = Counter(sample.label for sample in in_split(before, "train"))
    still = {(sample.id, sample.label) for sample in in_split(after, "train")}
    lost = Counter(s.label for s in in_split(before, "train") if (s.id, s.label) not in still)
    shares = sorted(((n / had[label], label) for label, n in lost.items()), reverse=True)
    return Diff(
        [Change(*key, found[key]) for key in order],
        _causes(made_before, made_after, ("features", "", "") in found) if found else [],
        {label: share for share, label in shares},
    )


def _causes(before: Mapping[str, Any], after: Mapping[str, Any], features: bool) -> list[str]:
    was, now = before["settings"], after["settings"]
    changed = [name for name in now if was.get(name, now[name]) != now[name]]
    causes = [f"The setting {name} changed: {was[name]} → {now[name]}" for name in changed]
    if features and before["code"] != after["code"]:
        causes.append(f"The spectrogram code changed: {before['code'][:12]} → {after['code'][:12]}")
    elif features and not any(name.startswith(("features.", "dataset.sec")) for name in changed):
        causes.append(
            "No setting or spectrogram code explains the changed features. "
            "Check the versions of NumPy, SciPy and libsndfile."
        )
    return causes
