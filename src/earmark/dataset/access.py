"""Samples and their features, as everything that reads features meets them."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from earmark.corpus import source
from earmark.dataset import folds
from earmark.dataset.waveforms import Waveforms
from earmark.errors import InputError
from earmark.features import build
from earmark.features.bank import Bank
from earmark.features.extract import Extractor
from earmark.features.shards import Shard
from earmark.settings import Settings
from earmark.trust import gate, manifest
from earmark.trust.ledger import Ledger
from earmark.trust.manifest import Sample
from earmark.trust.memo import Memo
from earmark.trust.store import Store


class ClipData:
    """Samples whose features and audio can be read, approved or not. Nothing may train on these.

    `listed` has each sample's row of dataset/clips.tsv, by id.
    """

    def __init__(
        self,
        ledger: Ledger,
        settings: Settings,
        samples: Sequence[Sample],
        shards: Sequence[Shard],
        listed: Mapping[str, Mapping[str, Any]],
    ) -> None:
        self.ledger, self.settings, self.samples = ledger, settings, list(samples)
        self.memo = Memo(Store(ledger.project.store), ledger)
        self.bank = Bank(self.memo.store, shards)
        self._shards, self._listed = shards, listed

    def only(self, samples: Sequence[Sample]) -> "ClipData":
        """Other samples from the same files and shards."""
        return ClipData(self.ledger, self.settings, samples, self._shards, self._listed)

    def groups(self, samples: Sequence[Sample]) -> list[str]:
        """Each sample's group, or "" where it has none."""
        return [sample.group or "" for sample in samples]

    @cached_property
    def features(self) -> frozenset[str]:
        """The hashes of all the features that the shards hold."""
        return frozenset(digest for shard in self._shards for digest in shard.features)

    @cached_property
    def extractor(self) -> Extractor:
        return build.extractor(self.settings)

    def waveform(self, sample: Sample) -> NDArray[np.float64]:
        """The sample's audio as its features heard it, from bytes that have the sample's hash."""
        if sample.id not in self._listed:
            raise InputError(f"{sample.id} is no longer in the dataset. See `earmark diff`.")
        return self._waveforms.read(sample)

    @cached_property
    def _waveforms(self) -> Waveforms:
        folder = source.folder(self.ledger.project, self.settings.dataset)
        return Waveforms(folder, self.extractor, self._listed)


class ApprovedData(ClipData):
    """Making one checks that `samples` have the approved root, and nothing skips that."""

    def __init__(
        self,
        ledger: Ledger,
        settings: Settings,
        samples: Sequence[Sample],
        shards: Sequence[Shard],
        listed: Mapping[str, Mapping[str, Any]],
    ) -> None:
        name = settings.dataset.name
        self.approval = gate.check(ledger, name, samples, vars(ledger.in_force(name)))
        self.classes = manifest.classes(samples)
        super().__init__(ledger, settings, samples, shards, listed)

    def split(self, name: str, label: str | None = None) -> list[Sample]:
        """The samples of one split, or only those of them with this label."""
        return [s for s in manifest.in_split(self.samples, name) if label in (None, s.label)]

    def groups(self, samples: Sequence[Sample]) -> list[str]:
        """Each sample's group, or "" where it has none. An approval of release 0.1 lacks them."""
        if self.approval.covers_groups:
            return super().groups(samples)
        return [self._listed[sample.id]["group"] for sample in samples]

    def families(self, samples: Sequence[Sample]) -> list[str]:
        """For each sample, a name that it shares with the clips that are related to it."""
        return [self._listed[sample.id]["family"] for sample in samples]

    def in_fold(self, fold: int) -> list[Sample]:
        """The samples, with those of this fold as the test split and all others as training."""
        pairs = zip(self.samples, self._folds, strict=True)
        return [each._replace(split="test" if at == fold else "train") for each, at in pairs]

    @cached_property
    def _folds(self) -> list[int]:
        count, split = self.settings.evaluation.folds, self.settings.split
        family = {name: row["family"] for name, row in self._listed.items()}

        def compute() -> bytes:
            assert count
            return bytes(folds.assign(self.samples, family, count, split))

        key = {"root": self.approval.root, "family": family, "folds": count}
        return list(self.memo.once(compute, **key, method=split.method, seed=split.seed))

    @cached_property
    def extremes(self) -> tuple[float, float]:
        """The darkest and the brightest value among the training clips."""
        return self.bank.extremes(self.split("train"))
