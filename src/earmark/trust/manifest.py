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

    def leaf(self) -> bytes:
        """Each field's UTF-8 after its length, so that no two samples share a leaf."""
        return b"".join([len(field).to_bytes(4) + field for field in map(str.encode, self)])


def root(samples: Iterable[Sample]) -> str:
    return merkle.root(sample.leaf() for sample in sorted(samples))


def dump(samples: Iterable[Sample]) -> bytes:
    return tsv.dump_cells(Sample._fields, sorted(samples))


def load(data: bytes) -> list[Sample]:
    """Read a manifest whose hash has been checked."""
    return list(map(Sample._make, tsv.load_cells(data)[1:]))


def in_split(samples: Iterable[Sample], split: str) -> list[Sample]:
    return [sample for sample in samples if sample.split == split]


def classes(samples: Iterable[Sample]) -> list[str]:
    return sorted({sample.label for sample in samples})
