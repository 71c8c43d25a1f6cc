"""Folds that test every approved clip once."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from earmark.corpus.balance import deal
from earmark.errors import InputError
from earmark.settings import Split
from earmark.trust.manifest import Sample


def assign(
    samples: Sequence[Sample], family: Mapping[str, str], count: int, split: Split
) -> list[int]:
    """Each sample's fold. Families stay whole, and each class is as even as they allow."""
    units = [family[each.id] if split.method == "grouped" else each.id for each in samples]
    labels: dict[str, Counter[str]] = defaultdict(Counter)
    for unit, sample in zip(units, samples, strict=True):
        labels[unit][sample.label] += 1
    contents = {unit: tuple(sorted(counts.items())) for unit, counts in labels.items()}
    homes = deal(contents, {}, split.seed, {str(fold): 1 for fold in range(count)})
    for fold in sorted(set(map(str, range(count))) - set(homes.values())):
        # Classes that never share a family can leave a fold empty at no cost to any of them.
        fullest, held = Counter(sorted(homes.values())).most_common(1)[0]
        if held == 1:
            raise InputError(
                f"evaluation.folds is {count}, but the dataset has only {len(homes)} unrelated "
                "groups of clips. Lower it."
            )
        homes[min(unit for unit in homes if homes[unit] == fullest)] = fold
    return [int(homes[unit]) for unit in units]
