"""Approved data for your own training loop."""

from pathlib import Path

import numpy as np
import torch
from torch.utils.data import Dataset

from earmark import code, config, files, parallel
from earmark.corpus import source
from earmark.dataset.policy import approve_first_use, usable_data
from earmark.dataset.waveforms import Waveforms
from earmark.errors import InputError, nearest
from earmark.features import build
from earmark.features.bank import Bank
from earmark.progress import log
from earmark.project import Project
from earmark.trust import gate, manifest
from earmark.trust.attestation import Attestation, sidecar
from earmark.trust.ledger import Ledger
from earmark.trust.store import Store


class ApprovedDataset(Dataset[tuple[torch.Tensor, int]]):
    """One split of a project's approved data. An item is a float32 tensor and a class's index.

    The tensor is the features, [1, height, width], or with `waveform` the mono samples that they
    were computed from, [samples] at `sample_rate`.

    Making one hashes the dataset and checks its root, and each item is hashed again as it is read.
    Either raises `IntegrityError` if the data is not what was approved.
    """

    def __init__(
        self,
        split: str,
        project: Path | str = ".",
        configfile: Path | str | None = None,
        *,
        waveform: bool = False,
    ) -> None:
        if split not in manifest.SPLITS:
            raise InputError(f"There is no split '{split}'. {nearest(split, manifest.SPLITS)}")
        self._project = Project.at(project)
        settings = config.for_command(
            self._project, [self._project.root / configfile] if configfile else []
        )
        if waveform and settings.dataset.kind == "arrays":
            raise InputError("This dataset holds arrays, and no waveforms. Drop waveform=True.")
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
        self.sample_rate = settings.features.sample_rate
        self._waveforms = None
        if waveform:
            ids, folder = set(self.ids), source.folder(self._project, settings.dataset)
            listed = {c.id: {"file": c.file} for c in found.listing.clips if c.id in ids}
            self._waveforms = Waveforms(folder, build.extractor(settings), listed)
            self._waveforms.prepare(self._samples)

    def __len__(self) -> int:
        return len(self._samples)

    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        if self._waveforms:
            wave = self._waveforms.read(self._samples[index]).astype(np.float32)
            return torch.from_numpy(wave), self.targets[index]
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
