"""Deal whole families of clips to splits or folds, so that each class is near the wanted shares.

The cost is the chi-square distance of each class's shares from the targets, plus a penalty that
outweighs it for a class absent from any but val. Families are dealt greedily in a seeded order,
then moved and swapped while that helps. All arithmetic is on integers, so every machine agrees.
"""

import hashlib
from collections import Counter
from collections.abc import Mapping
from itertools import combinations

PERCENT = {"train": 70, "val": 15, "test": 15}
_SCALE = 1 << 64
_ABSENT = _SCALE << 32

# These bound the search, which keeps the time near-linear in the number of families.
_PASSES = 8
_SWAPPED = 48
_ATTEMPTS = 24
_ATTEMPT_BUDGET = 1500

Content = tuple[tuple[str, int], ...]
"""A family's labels, each with its number of clips."""


class _Tally:
    """How many clips of each class each split holds so far."""

    def __init__(
        self,
        totals: Mapping[str, int],
        placed: Mapping[tuple[str, str], int],
        parts: Mapping[str, int],
    ) -> None:
        self.totals, self.parts, self.whole = totals, parts, sum(parts.values())
        self.counts = Counter(placed)
        self.weights = {
            (label, split): _SCALE // (total * total * part)
            for label, total in totals.items()
            for split, part in parts.items()
        }

    def cost(self, label: str, split: str, count: int) -> int:
        gap = self.whole * count - self.parts[split] * self.totals[label]
        return gap * gap * self.weights[label, split] + (count == 0 and split != "val") * _ABSENT

    def total(self) -> int:
        return sum(self.cost(*cell, self.counts[cell]) for cell in self.weights)

    def rise(self, content: Content, split: str, sign: int = 1) -> int:
        """What adding a family to a split, or with sign -1 removing it, would add to the cost."""
        rise = 0
        for label, size in content:
            count = self.counts[label, split]
            rise += self.cost(label, split, count + sign * size) - self.cost(label, split, count)
        return rise

    def add(self, content: Content, split: str, sign: int = 1) -> None:
        for label, size in content:
            self.counts[label, split] += sign * size

    def move(self, content: Content, source: str, target: str) -> bool:
        """Move `content` if that lowers the cost, and say whether it did."""
        if source == target or self.rise(content, source, -1) + self.rise(content, target) >= 0:
            return False
        self.add(content, source, -1)
        self.add(content, target)
        return True


def deal(
    families: Mapping[str, Content],
    placed: Mapping[tuple[str, str], int],
    seed: int,
    parts: Mapping[str, int] = PERCENT,
) -> dict[str, str]:
    """Each family's split, given the counts by (label, split) of the clips that cannot move.

    `parts` has the splits' names, with their sizes in proportion.
    """
    totals: Counter[str] = Counter()
    for (label, _), count in placed.items():
        totals[label] += count
    for content in families.values():
        for label, count in content:
            totals[label] += count

    def attempt(number: int) -> tuple[int, dict[str, str]]:
        tally, splits = _Tally(totals, placed, parts), {}
        salt = f"{seed} {number} "
        for name in sorted(families, key=lambda n: hashlib.sha256((salt + n).encode()).digest()):
            splits[name] = min(parts, key=lambda split: tally.rise(families[name], split))
            tally.add(families[name], splits[name])
        largest = sorted(
            splits, key=lambda name: -max(n * _SCALE // totals[c] for c, n in families[name])
        )[:_SWAPPED]
        for _ in range(_PASSES):
            if not _move(tally, families, splits) | _swap(tally, families, splits, largest):
                break
        return tally.total(), splits

    work = sum(map(len, families.values()))
    attempts = max(1, min(_ATTEMPTS, _ATTEMPT_BUDGET // max(work, 1)))
    return min(map(attempt, range(attempts)), key=lambda result: result[0])[1]


def _move(tally: _Tally, families: Mapping[str, Content], splits: dict[str, str]) -> bool:
    moved = False
    # Most families look alike, and what failed for one fails for the next.
    settled: set[tuple[Content, str]] = set()
    for name in splits:
        content = families[name]
        if (content, splits[name]) in settled:
            continue
        for target in tally.parts:
            if tally.move(content, splits[name], target):
                splits[name], moved = target, True
                settled.clear()
        settled.add((content, splits[name]))
    return moved


def _swap(
    tally: _Tally, families: Mapping[str, Content], splits: dict[str, str], names: list[str]
) -> bool:
    swapped = False
    for one, other in combinations(names, 2):
        if splits[one] != splits[other] and families[one] != families[other]:
            net = dict(families[one])
            for label, size in families[other]:
                net[label] = net.get(label, 0) - size
            if tally.move(tuple(net.items()), splits[one], splits[other]):
                splits[one], splits[other], swapped = splits[other], splits[one], True
    return swapped
