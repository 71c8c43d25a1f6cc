"""Verify the inputs, run, store, sign: the one way that every stage runs."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from importlib import import_module
from pathlib import PurePosixPath
from typing import Any

from earmark import files
from earmark.errors import SubstitutionError
from earmark.experiments.results import Results
from earmark.experiments.trial import FOLDER, Trial
from earmark.project import Project
from earmark.settings import Settings
from earmark.stages.glue.declaration import Declaration
from earmark.trust import attestation
from earmark.trust.attestation import Artifact, Attestation
from earmark.trust.entries import Approval
from earmark.trust.ledger import Ledger
from earmark.trust.memo import Memo
from earmark.trust.store import Store

Outputs = dict[str, bytes]
"""By file name, without the folder."""


class Job:
    """What an adapter is given. It reaches files in results/ only through here."""

    def __init__(
        self,
        project: Project,
        settings: Settings,
        declaration: Declaration,
        wildcards: Mapping[str, str],
        threads: int = 1,
    ) -> None:
        project = project.holding(settings.dataset)
        self.project, self.settings, self.threads = project, settings, threads
        self.declaration, self.wildcards = declaration, dict(wildcards)
        self.ledger, self.store = Ledger(project), Store(project.store)
        self.inputs: dict[str, Artifact] = {}
        self.results = Results(settings, lambda name: self.inputs[name].data)
        self.notices: list[str] = []  # for the user's terminal
        self.resolved: dict[str, str] = {}  # attested with the settings: what a name stood for

    @cached_property
    def approval(self) -> Approval:
        return self.ledger.in_force(self.settings.dataset.name)

    @cached_property
    def trial(self) -> Trial:
        """The training whose folder this job writes to."""
        return Trial.parse(self.wildcards["run"], self.wildcards["repeat"], self.settings)

    def trial_input(self, file: str) -> Artifact:
        """An input from the trial's folder, however the target spelled the run's name."""
        return self.inputs[f"{FOLDER.format(**self.wildcards)}/{file}"]

    def provenance(self) -> dict[str, Any]:
        """The last columns of every table of results."""
        dataset = self.settings.dataset
        synthetic = dataset.synthetic or dataset.kind == "demo"
        return {"dataset": dataset.name, "synthetic": synthetic, "root": self.approval.root}

    def once(self, compute: Callable[[], bytes], **data: Any) -> bytes:
        """The result of `compute`, from the memo if this stage has made it from this `data`."""
        key = self.declaration.key(self.settings)
        return Memo(self.store, self.ledger).once(compute, **key, data=data)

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
        """Run the adapter. `inputs` and `outputs` are names under results/."""
        self.admit(inputs)
        stage, code = self.declaration, self.declaration.code  # hashed as it is imported
        made: Outputs = getattr(import_module(stage.adapter), stage.name)(self)

        bound = stage.values(self.settings) | self.resolved
        for artifact in self.inputs.values():
            bound |= artifact.attestation.settings
        parameters = dict(self.wildcards)
        if of_trial := bool(parameters.pop("repeat", None)):
            parameters = self.trial.parameters | parameters
        contents = {name: made[PurePosixPath(name).name] for name in outputs}
        envelope = Attestation(
            stage=stage.name,
            dataset=self.settings.dataset.name,
            code=code,
            outputs={name: self.store.put(data) for name, data in contents.items()},
            inputs={name: artifact.digest for name, artifact in self.inputs.items()},
            parameters=parameters,
            settings=bound,
            root=self.approval.root if stage.gated else None,
            approval=self.approval.id if stage.gated else None,
            poisoned=of_trial and self.trial.run.poisoned,
            experiment=of_trial and self.trial.is_experiment,
        ).seal(self.ledger.pipeline())
        self.store.put(envelope)
        for name, data in contents.items():
            files.write(self.project.results / name, data)
            files.write(attestation.sidecar(self.project.results / name), envelope)
