"""Where the review page reads its clips, and what earlier repairs did to them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

from numpy.typing import NDArray

from earmark.corpus import corrections, source
from earmark.corpus.clips import Listing
from earmark.corpus.corrections import Corrections
from earmark.dataset import policy
from earmark.dataset.waveforms import Waveforms
from earmark.features import build
from earmark.features.decode import Wave
from earmark.features.extract import Extractor
from earmark.settings import Settings
from earmark.trust.ledger import Ledger
from earmark.trust.manifest import Sample


class Features(Protocol):
    def read(self, sample: Sample, /) -> NDArray[Any]: ...


@dataclass(frozen=True)
class Source:
    """`bank` and `waveform` read the dataset's samples. `waveform` is never called for arrays.

    A clip that a repair dropped is in no manifest and no shard, so it is read from its file.
    """

    ledger: Ledger
    settings: Settings
    bank: Features
    waveform: Callable[[Sample], Wave] | None

    @property
    def has_sound(self) -> bool:
        return self.settings.dataset.kind != "arrays"

    @cached_property
    def repairs(self) -> Corrections:
        """The corrections in force, by clip id. A stale one has changed nothing."""
        listing, fixes = self._delivered
        stale = corrections.stale(listing, fixes, self._folder)
        ids = {clip.id for clip in listing.clips}
        return {name: fix for name, fix in fixes.items() if name in ids and name not in stale}

    def delivered_label(self, sample: Sample) -> str:
        """The label in the dataset's own files."""
        repair = self.repairs.get(sample.id)
        return repair.delivered_label if repair else sample.label

    def dropped(self) -> list[Sample]:
        """The clips that repairs have dropped, as delivered. They have no split or feature hash."""
        return [
            Sample(clip.id, clip.label, "", repair.audio_sha256, "", clip.group)
            for clip in self._delivered[0].clips
            if (repair := self.repairs.get(clip.id)) and repair.label is None
        ]

    def features(self, sample: Sample) -> NDArray[Any]:
        """What a model sees of the sample."""
        if sample.feature_sha256:
            return self.bank.read(sample)
        if self.has_sound:
            return self._extractor.spectrogram(self.sound(sample))
        path = self._folder / self._dropped_files[sample.id]["file"]
        return self._extractor(build.read_clip(path, sample.id, sample.audio_sha256), sample.id)

    def sound(self, sample: Sample) -> Wave:
        """The waveform behind the sample's features."""
        read = self.waveform if sample.feature_sha256 else self._dropped_waveforms.read
        assert read
        return read(sample)

    @cached_property
    def _delivered(self) -> tuple[Listing, Corrections]:
        if not self.ledger.project.corrections(self.settings.dataset.name).exists():
            return Listing(), {}
        return policy.delivered(self.ledger, self.settings)

    @property
    def _folder(self) -> Path:
        return source.folder(self.ledger.project, self.settings.dataset)

    @cached_property
    def _extractor(self) -> Extractor:
        return build.extractor(self.settings)

    @cached_property
    def _dropped_files(self) -> dict[str, dict[str, str]]:
        ids = {sample.id for sample in self.dropped()}
        return {c.id: {"file": c.file} for c in self._delivered[0].clips if c.id in ids}

    @cached_property
    def _dropped_waveforms(self) -> Waveforms:
        return Waveforms(self._folder, self._extractor, self._dropped_files)
