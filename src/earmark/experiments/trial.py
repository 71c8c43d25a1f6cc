"""One training: where its files go, what it is compared with, and which clips it gets."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from earmark.attacks.catalog import ATTACKS
from earmark.attacks.scene import Scene
from earmark.errors import InputError
from earmark.experiments.runs import Run
from earmark.settings import Settings
from earmark.trust.manifest import Sample, in_split

if TYPE_CHECKING:
    from earmark.attacks.derive import Derived
    from earmark.dataset.access import ApprovedData
    from earmark.experiments.results import Results

FOLDER = "{run}/{repeat}"  # in Snakemake's wildcards
REPEAT = r"seed-(?:0|[1-9]\d*)"


@dataclass(frozen=True)
class Trial:
    run: Run
    seed: int

    @classmethod
    def parse(cls, run: str, repeat: str) -> "Trial":
        """The trial of FOLDER's two wildcards."""
        seed = int(repeat.removeprefix("seed-")[:20])
        if seed >= 2**32:
            raise InputError(f"results/{run}/{repeat}: use a seed below 4294967296.")
        return cls(Run.parse(run), seed)

    @classmethod
    def of(cls, run: Run, settings: Settings) -> list["Trial"]:
        """The trainings that make up a run's row in a table. Those of two runs pair up in order."""
        return [cls(run, seed) for seed in settings.seeds]

    @classmethod
    def first(cls, settings: Settings, variant: str = "") -> "Trial":
        """The clean model of the approved split and the first seed."""
        return cls(Run(variant=variant), settings.seeds[0])

    @property
    def parameters(self) -> dict[str, str]:
        """How an attestation names this trial."""
        return {"run": str(self.run), "seed": str(self.seed)}

    def file(self, name: str) -> str:
        """The name under results/ of a file in this trial's folder."""
        return f"{self.run}/seed-{self.seed}/{name}"

    @property
    def is_experiment(self) -> bool:
        """Whether it may train on anything but exactly the approved training clips and labels."""
        return self.run.poisoned or self.run.victim_share is not None or bool(self.audit_files)

    @property
    def control(self) -> "Trial":
        """The clean training that this one is paired with."""
        return replace(self, run=self.run.control)

    @property
    def audit_files(self) -> list[str]:
        """For a repair, the audit of the trial that it mends. `clips` reads it."""
        unmended = replace(self, run=self.run.as_variant(""))
        return [unmended.file("suspects.tsv")] if self.run.variant == "repaired" else []

    def test_clips(self, data: "ApprovedData", label: str | None = None) -> list[Sample]:
        """The clips that score this trial's model, or those of them with this label."""
        return data.split("test", label)

    def clips(self, data: "ApprovedData", results: "Results") -> "Derived":
        """The approved samples as this trial changes them. It trains on their `train` split."""
        from earmark.attacks import derive  # Snakemake's start needs no NumPy.

        run, samples, pair = self.run, data.samples, data.settings.attack
        if run.victim_share is not None:
            samples = derive.thinned(samples, pair.victim, run.victim_share, self.seed)
        scene = Scene(in_split(samples, "train"), pair.victim, pair.target, self.seed, data)
        derived = derive.Derived(samples, len(scene.victims))
        if run.poisoned:
            requested = run.requested(len(data.samples), derived.victims)
            derived = derive.poisoned(samples, ATTACKS[run.attack], scene, requested)
        for name in self.audit_files:
            mended = dict(results.table(name).filter("flagged").select("id", "suggested").rows())
            derived = replace(derived, samples=derive.relabelled(derived.samples, mended))
        return derived
