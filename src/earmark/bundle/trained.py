"""A checkpoint, and all that its attestation says it was made from.

Those files are read from the store by their hashes. So export runs no workflow, which could train
the model again, and a model of an earlier approval is described by its own data.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from earmark import tsv
from earmark.corpus import source
from earmark.dataset.waveforms import Waveforms
from earmark.errors import InputError, IntegrityError
from earmark.experiments import checkpoints
from earmark.features import shards
from earmark.features.bank import Bank
from earmark.features.extract import Extractor
from earmark.model import about
from earmark.progress import log
from earmark.ridge.hardened import Hardened
from earmark.settings import Settings
from earmark.trust import attestation, manifest
from earmark.trust.attestation import Artifact
from earmark.trust.entries import Approval
from earmark.trust.ledger import Ledger
from earmark.trust.manifest import Sample
from earmark.trust.store import Store

if TYPE_CHECKING:
    from earmark.model.classifier import Classifier


@dataclass(frozen=True)
class Trained:
    """`artifact` is a verified checkpoint, and `settings` are today's for its dataset."""

    ledger: Ledger
    settings: Settings
    artifact: Artifact

    @cached_property
    def approval(self) -> Approval:
        return attestation.approval_of(self.artifact, self.ledger)

    @cached_property
    def about(self) -> dict[str, Any]:
        return about.read(self.artifact.data)

    @property
    def is_hardened(self) -> bool:
        return about.is_hardened(self.artifact.data)

    @property
    def is_synthetic(self) -> bool:
        return self.settings.dataset.synthetic or self.settings.dataset.kind == "demo"

    def require_exportable(self) -> None:
        """Raise, with the reason, if no bundle could give this model's predictions."""
        checkpoints.require_classifier(self.artifact)
        name = self.artifact.name
        if encoder := self.about["recipe"].get("encoder"):
            raise InputError(
                f"{name} cannot be exported, because it listens through audit.encoder "
                f"'{encoder}'. That is another model, with its own code and licence, which a "
                "bundle neither holds nor runs. Remove audit.encoder, and train it again."
            )

    @cached_property
    def model(self) -> "Classifier | Hardened":
        if self.is_hardened:
            return Hardened.load(self.artifact.data)
        return checkpoints.network(self.artifact)

    @cached_property
    def extractor(self) -> Extractor:
        return checkpoints.extractor(self.artifact, self.approval)

    @cached_property
    def samples(self) -> list[Sample]:
        """The approved samples."""
        return self.ledger.samples(self.approval)

    @cached_property
    def test_clips(self) -> list[Sample]:
        """Those that this model did not train on. A fold has its own."""
        declared = f"{self.artifact.name.rpartition('/')[0]}/manifest.tsv"
        return manifest.in_split(manifest.load(self._input(declared)), "test")

    @cached_property
    def listed(self) -> dict[str, dict[str, Any]]:
        """Each sample's `file`, `group` and `family`, by id."""
        return {row["id"]: row for row in tsv.load(self._input("dataset/clips.tsv"))}

    @cached_property
    def bank(self) -> Bank:
        return Bank(self._store, shards.load_index(self._input("dataset/shards.json")))

    @cached_property
    def waveforms(self) -> Waveforms:
        folder = source.folder(self.ledger.project, self.settings.dataset)
        return Waveforms(folder, self.extractor, self.listed)

    def finding(self, name: str) -> Artifact | None:
        """results/`name`, if it is signed, current, and about this model's data and settings."""
        if not (self.ledger.project.results / name).exists():
            return None
        settings = self.settings.flat() | self.artifact.attestation.settings
        try:
            found = attestation.read_result(self.ledger, name)
            attestation.check_current(found, self.ledger, self.approval.dataset, settings)
        except IntegrityError as error:
            log.warning(f"Left out of the card: {error}")
            return None
        return found if found.attestation.root == self.approval.root else None

    @cached_property
    def _store(self) -> Store:
        return Store(self.ledger.project.store)

    def _input(self, name: str) -> bytes:
        data = self._store.get(self.artifact.attestation.inputs[name])
        if data is None:
            raise InputError(
                f"{self._store.folder} lacks the {name} that {self.artifact.name} was made from. "
                "Export where the model was trained, or run the workflow on that data first."
            )
        return data
