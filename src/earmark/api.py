"""Approved data for your own training loop."""

from pathlib import Path

import numpy as np
import torch
from torch.utils.data import Dataset

from earmark import code, config, files, parallel
from earmark.corpus import source
from earmark.dataset.policy import approve_first_use, usable_data
from earmark.errors import InputError, nearest
from earmark.features.bank import Bank
from earmark.progress import log
from earmark.project import Project
from earmark.trust import gate, manifest
from earmark.trust.attestation import Attestation, sidecar
from earmark.trust.ledger import Ledger
from earmark.trust.store import Store


class ApprovedDataset(Dataset[tuple[torch.Tensor, int]]):
    """One split of a project's approved data. Items are float32 [1, height, width] and a class.

    Making one hashes the dataset and checks its root, and each item is hashed again as it is read.
    Either raises `IntegrityError` if the data is not what was approved.
    """

    def __init__(
        self, split: str, project: Path | str = ".", configfile: Path | str | None = None
    ) -> None:
        if split not in manifest.SPLITS:
            raise InputError(f"There is no split '{split}'. {nearest(split, manifest.SPLITS)}")
        self._project = Project.at(project)
        settings = config.for_command(
            self._project, [self._project.root / configfile] if configfile else []
        )
        self._project = self._project.holding(settings.dataset)
        source.provide(self._project, settings.dataset)
        ledger = Ledger(self._project)
        found = usable_data(ledger, settings, parallel.usable_cores())
        first_use = approve_first_use(ledger, settings, found.samples, found.made_with)
        for note in [*found.listing.notes, *first_use]:
            log.warning(note)
        self._approval = gate.check(ledger, settings.dataset.name, found.samples, found.made_with)
        for note in gate.limits(self._approval):
            log.warning(note)
        config.remember_dataset(self._project, settings)
        self._samples = manifest.in_split(found.samples, split)
        self._bank = Bank(Store(self._project.store), found.shards)
        self.split, self.root = split, self._approval.root
        self.classes = manifest.classes(found.samples)
        self.ids = [sample.id for sample in self._samples]
        self.targets = [self.classes.index(sample.label) for sample in self._samples]

    def __len__(self) -> int:
        return len(self._samples)

    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        features = self._bank.read(self._samples[index]).astype(np.float32)
        return torch.from_numpy(features)[None], self.targets[index]

    def attest(self, checkpoint: Path | str, **parameters: object) -> Path:
        """Sign your word that `checkpoint` was trained on this data. Returns the attestation."""
        path = Path(checkpoint)
        if path.resolve().is_relative_to(self._project.results.resolve()):
            raise InputError(
                f"{path} lies in results/, which is the workflow's. Save it elsewhere."
            )
        if not path.is_file():
            raise InputError(f"{path} is not a file. Save the checkpoint first.")
        signed = Attestation(
            stage="external",
            dataset=self._approval.dataset,
            code=code.digest(__name__),
            outputs={path.name: files.sha256_file(path)},
            inputs={"dataset/manifest.tsv": self._approval.manifest},
            parameters={"split": self.split, **{key: str(v) for key, v in parameters.items()}},
            root=self.root,
            approval=self._approval.id,
        )
        files.write(sidecar(path), signed.seal(Ledger(self._project).pipeline()))
        return sidecar(path)
