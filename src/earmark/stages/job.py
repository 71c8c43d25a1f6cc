"""Verify the inputs, run, store, sign: the one way that every stage runs."""

import json
from collections.abc import Mapping, Sequence
from functools import cached_property
from importlib import import_module
from pathlib import PurePosixPath
from typing import Any

from earmark import files, tsv
from earmark.attacks.runs import Run
from earmark.errors import InputError, SubstitutionError
from earmark.project import Project
from earmark.settings import Settings
from earmark.stages.catalog import STAGES
from earmark.trust import attestation
from earmark.trust.attestation import Artifact, Attestation
from earmark.trust.ledger import Ledger
from earmark.trust.log import Approval
from earmark.trust.memo import Memo
from earmark.trust.store import Store

Outputs = dict[str, bytes]
"""By file name, without the folder."""


class Job:
    """What a stage's function is given. It reaches files in results/ only through here."""

    def __init__(
        self,
        project: Project,
        settings: Settings,
        stage: str,
        wildcards: Mapping[str, str],
        threads: int = 1,
    ) -> None:
        self.project, self.settings, self.threads = project, settings, threads
        self.stage, self.wildcards = stage, dict(wildcards)
        self.ledger = Ledger(project)
        self.memo = Memo(Store(project.store), self.ledger)
        self.inputs: dict[str, Artifact] = {}
        self.notices: list[str] = []  # shown again when the workflow ends
        self.run = Run.parse(wildcards.get("run", "clean"))
        self.seed = int(wildcards.get("seed", settings.seeds[0]))
        if self.seed >= 2**32:
            raise InputError(f"Seed {self.seed} is too large. Use one below 4294967296.")

    @cached_property
    def approval(self) -> Approval:
        return self.ledger.in_force(self.settings.dataset.name)

    def read(self, name: str) -> bytes:
        return self.inputs[name].data

    def json(self, name: str) -> Any:
        return json.loads(self.read(name))

    def table(self, name: str) -> list[dict[str, str]]:
        return tsv.load(self.read(name))

    def beside(self, file: str) -> str:
        """The name of a file in this job's own folder of a run and a seed."""
        return f"{self.wildcards['run']}/seed-{self.wildcards['seed']}/{file}"

    def provenance(self) -> dict[str, Any]:
        """The last columns of every table of results."""
        dataset = self.settings.dataset
        synthetic = dataset.synthetic or dataset.kind == "demo"
        return {"dataset": dataset.name, "synthetic": synthetic, "root": self.approval.root}

    def admit(self, inputs: Sequence[str]) -> None:
        """Verify these files under results/, which the stage may then read."""
        now = self.settings.flat()
        for name in inputs:
            artifact = self.inputs[name] = attestation.read_result(self.ledger, name)
            attestation.check_current(artifact, self.ledger, self.settings.dataset.name, now)
        for name, artifact in self.inputs.items():
            for source, digest in artifact.attestation.inputs.items():
                if source in self.inputs and self.inputs[source].digest != digest:
                    raise SubstitutionError(
                        f"results/{name} was made from another results/{source} than the one "
                        "there now. Delete both, and run the workflow again."
                    )

    def execute(self, inputs: Sequence[str], outputs: Sequence[str]) -> None:
        """`inputs` and `outputs` are names under results/."""
        self.admit(inputs)
        stage = STAGES[self.stage]
        module, function = stage.call.split(":")
        made: Outputs = getattr(import_module(f"earmark.stages.{module}"), function)(self)

        bound = self.settings.flat(*stage.settings) if stage.settings else {}
        for artifact in self.inputs.values():
            bound |= artifact.attestation.settings
        contents = {name: made[PurePosixPath(name).name] for name in outputs}
        envelope = Attestation(
            stage=self.stage,
            dataset=self.settings.dataset.name,
            code=files.code_digest(),
            outputs={name: self.memo.store.put(data) for name, data in contents.items()},
            inputs={name: artifact.digest for name, artifact in self.inputs.items()},
            parameters=self.wildcards,
            settings=bound,
            root=self.approval.root if stage.gated else None,
            approval=self.approval.id if stage.gated else None,
            poisoned=self.run.poisoned and "seed" in self.wildcards,
        ).seal(self.ledger.pipeline())
        self.memo.store.put(envelope)
        for name, data in contents.items():
            files.write(self.project.results / name, data)
            files.write(attestation.sidecar(self.project.results / name), envelope)
