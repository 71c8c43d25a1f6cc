"""Reading features for a model. Each clip is hashed in the memory that the model then reads."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from earmark.errors import DigestError
from earmark.features.shards import Shard, feature_hash
from earmark.trust.manifest import Sample
from earmark.trust.store import Store

CACHE_BYTES = 512 * 2**20


class Bank:
    """All of a dataset's features.

    The shard index is untrusted. Each clip is checked against the hash in its Merkle leaf.
    """

    def __init__(self, store: Store, shards: Sequence[Shard]) -> None:
        self._store = store
        self._kept: dict[str, NDArray[Any]] = {}
        self.dtype, self.shape = np.dtype(shards[0].dtype), tuple(shards[0].shape)
        self._places = {
            feature: (shard, row) for shard in shards for row, feature in enumerate(shard.features)
        }

    def read(self, sample: Sample) -> NDArray[Any]:
        """The sample's features, which must have the hash in its leaf."""
        array = np.zeros(self.shape, self.dtype)
        shard, row = self._places[sample.feature_sha256]
        path, fault = self._store.path(shard.sha256), "has changed"
        try:
            with path.open("rb", buffering=0) as stream:
                stream.seek(shard.offset + row * array.nbytes)
                stream.readinto(array.data)
            if feature_hash(array) == sample.feature_sha256:
                return array
        except FileNotFoundError:
            fault = "is missing"
        raise DigestError(
            f"The shard {path} {fault}: it does not hold the approved features of {sample.id}. "
            "Run the workflow with `--forcerun commit` to rebuild it."
        )

    def recall(self, sample: Sample) -> NDArray[Any]:
        """As `read`, but the first CACHE_BYTES of clips are read once, and the rest each time."""
        array = self._kept.get(sample.feature_sha256)
        if array is None:
            array = self.read(sample)
            if (len(self._kept) + 1) * array.nbytes <= CACHE_BYTES:
                self._kept[sample.feature_sha256] = array
        return array

    def extremes(self, samples: Sequence[Sample]) -> tuple[float, float]:
        """The darkest and the brightest value among the samples."""
        places = [self._places[sample.feature_sha256] for sample in samples]
        return min(s.darkest[row] for s, row in places), max(s.brightest[row] for s, row in places)

    def select(
        self, samples: Sequence[Sample], stamped: Mapping[str, NDArray[Any]] | None = None
    ) -> "Selection":
        """`stamped` holds, by hash, features that an attack derived and no shard has."""
        return Selection(self, samples, stamped or {})


class Selection:
    """Samples that are indexed like an array, and read as they are asked for."""

    def __init__(
        self, bank: Bank, samples: Sequence[Sample], stamped: Mapping[str, NDArray[Any]]
    ) -> None:
        self._bank, self._samples, self._stamped = bank, samples, stamped
        self.shape = (len(samples), *bank.shape)

    def __len__(self) -> int:
        return len(self._samples)

    def __getitem__(self, indices: NDArray[Any], /) -> NDArray[Any]:
        batch = np.empty((len(indices), *self._bank.shape), self._bank.dtype)
        for row, index in enumerate(indices.tolist()):
            sample = self._samples[index]
            stamped = self._stamped.get(sample.feature_sha256)
            batch[row] = self._bank.recall(sample) if stamped is None else stamped
        return batch
