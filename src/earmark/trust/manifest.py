"""The list of samples that a root commits to."""

from collections.abc import Iterable
from typing import NamedTuple

from earmark import tsv
from earmark.trust import merkle

SPLITS = ("train", "val", "test")


class Sample(NamedTuple):
    id: str
    label: str
    split: str
    audio_sha256: str
    feature_sha256: str
    group: str | None = None  # "" is no group. None is version 1's leaf, which has no such field.

    def fields(self) -> dict[str, str]:
        """What the leaf holds, by name."""
        return {name: value for name, value in self._asdict().items() if value is not None}

    def leaf(self) -> bytes:
        """Each field's UTF-8 after its length, so that no two samples share a leaf."""
        encoded = [field.encode() for field in self if field is not None]
        return b"".join([len(field).to_bytes(4) + field for field in encoded])


def without_groups(samples: Iterable[Sample]) -> list[Sample]:
    """The samples as a version 1 approval commits to them."""
    return [Sample(*sample[:5]) for sample in samples]


def root(samples: Iterable[Sample]) -> str:
    """The Merkle root of the samples, whatever their order."""
    return merkle.root(sample.leaf() for sample in sorted(samples))


def dump(samples: Iterable[Sample]) -> bytes:
    """The manifest: a table of the leaves' fields, in the order of the ids."""
    ordered = sorted(samples)
    columns = list(ordered[0].fields()) if ordered else Sample._fields
    return tsv.dump_cells(columns, (sample[: len(columns)] for sample in ordered))


def load(data: bytes) -> list[Sample]:
    """Read a manifest whose hash has been checked."""
    return [Sample(*row) for row in tsv.load_cells(data)[1:]]


def in_split(samples: Iterable[Sample], split: str) -> list[Sample]:
    """Those of the samples that are in this split."""
    return [sample for sample in samples if sample.split == split]


def classes(samples: Iterable[Sample]) -> list[str]:
    """The samples' labels, each once and sorted."""
    return sorted({sample.label for sample in samples})
