"""One training: where its files go, what it is compared with, and which clips it gets."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from earmark import files
from earmark.attacks.catalog import ATTACKS
from earmark.attacks.scene import Scene
from earmark.errors import InputError
from earmark.experiments.runs import Run
from earmark.settings import Settings
from earmark.trust.manifest import Sample, in_split

if TYPE_CHECKING:
    from earmark.attacks.derive import Derived
    from earmark.dataset.access import ApprovedData
    from earmark.experiments.descriptions import Embeddings
    from earmark.experiments.results import Results

FOLDER = "{run}/{repeat}"  # in Snakemake's wildcards
REPEAT = r"(?:seed|fold)-(?:0|[1-9]\d{0,30})"


@dataclass(frozen=True)
class Trial:
    """With no `fold`, it trains and tests on the approved split."""

    run: Run
    seed: int
    fold: int | None = None

    @classmethod
    def parse(cls, run: str, repeat: str, settings: Settings) -> "Trial":
        """The trial of FOLDER's two wildcards."""
        kind, number, folds = repeat[:4], int(repeat[5:]), settings.evaluation.folds
        if kind == "seed" and number >= 2**32:
            raise InputError(f"results/{run}/{repeat}: use a seed below 4294967296.")
        if kind == "fold" and number >= (folds or 0):
            known = f"the folds are 0 to {folds - 1}" if folds else "evaluation.folds is not set"
            raise InputError(
                f"results/{run}/{repeat}: {known}. Name another, or change the config."
            )
        parsed = Run.parse(run)
        return cls.of(parsed, settings)[number] if kind == "fold" else cls(parsed, number)

    @classmethod
    def of(cls, run: Run, settings: Settings) -> list["Trial"]:
        """The trainings that make up a run's row in a table. Those of two runs pair up in order."""
        if settings.evaluation.folds is None:
            return [cls(run, seed) for seed in settings.seeds]
        return [
            cls(run, int(files.sha256(b"fold %d %d" % (settings.seeds[0], fold))[:8], 16), fold)
            for fold in range(settings.evaluation.folds)
        ]

    @classmethod
    def first(cls, settings: Settings, variant: str = "") -> "Trial":
        """The clean model of the approved split and the first seed."""
        return cls(Run(variant=variant), settings.seeds[0])

    @property
    def parameters(self) -> dict[str, str]:
        """How an attestation names this trial."""
        fold = {} if self.fold is None else {"fold": str(self.fold)}
        return {"run": str(self.run), "seed": str(self.seed), **fold}

    @property
    def repeat(self) -> str:
        """Which of its run's trials it is, such as "seed-0" or "fold-3"."""
        return f"seed-{self.seed}" if self.fold is None else f"fold-{self.fold}"

    def file(self, name: str) -> str:
        """The name under results/ of a file in this trial's folder."""
        return f"{self.run}/{self.repeat}/{name}"

    @property
    def is_experiment(self) -> bool:
        """Whether it may train on anything but exactly the approved training clips and labels."""
        resplit = self.fold is not None or self.run.victim_share is not None
        return resplit or self.run.poisoned or bool(self.audit_files)

    @property
    def control(self) -> "Trial":
        """The clean training that this one is paired with."""
        return replace(self, run=self.run.control)

    @property
    def audit_files(self) -> list[str]:
        """For a repair, the audit of the trial that it mends. `clips` reads it."""
        unmended = replace(self, run=self.run.as_variant(""))
        return [unmended.file("suspects.tsv")] if self.run.variant == "repaired" else []

    def embeddings(self, results: "Results") -> "Embeddings | None":
        """What `audit.encoder` makes of the clips, if one is set and this trial's model uses it."""
        from earmark.experiments.descriptions import Embeddings

        return Embeddings.of(results) if self.run.hardened else None

    def test_clips(self, data: "ApprovedData", label: str | None = None) -> list[Sample]:
        """The clips that score this trial's model, or those of them with this label."""
        return [each for each in in_split(self.split(data), "test") if label in (None, each.label)]

    def split(self, data: "ApprovedData") -> list[Sample]:
        """The approved samples, each in the split that it has for this trial."""
        return data.samples if self.fold is None else data.in_fold(self.fold)

    def _scene(self, data: "ApprovedData") -> tuple[list[Sample], Scene]:
        from earmark.attacks import derive

        samples, pair = self.split(data), data.settings.attack
        if not any(each.label == pair.victim for each in in_split(samples, "train")):
            raise InputError(
                f"All clips of {pair.victim!r} are related, so {self.repeat} has none to train on. "
                "Add clips from another group, or remove evaluation.folds."
            )
        if self.run.victim_share is not None:
            samples = derive.thinned(samples, pair.victim, self.run.victim_share, self.seed)
        return samples, Scene(in_split(samples, "train"), pair.victim, pair.target, self.seed, data)

    def _requested(self, data: "ApprovedData", victims: int) -> int:
        """In a fold, a rate asks for the share of the victim that it would on the fixed split."""
        requested = self.run.requested(len(data.samples), victims)
        if self.fold is None or self.run.unit != "rate":
            return requested
        fixed = len(replace(self, fold=None)._scene(data)[1].victims)
        return (2 * requested * victims + fixed) // (2 * fixed)  # to the nearest clip

    def clips(self, data: "ApprovedData", results: "Results") -> "Derived":
        """The approved samples as this trial changes them. It trains on their `train` split."""
        from earmark.attacks import derive  # Snakemake's start needs no NumPy.
        from earmark.experiments import hardening

        samples, scene = self._scene(data)
        derived = derive.Derived(samples, len(scene.victims))
        if self.run.poisoned:
            requested = self._requested(data, derived.victims)
            if self.run.hardened:
                scene = hardening.aimed(scene, self.embeddings(results))
            derived = derive.poisoned(samples, ATTACKS[self.run.attack], scene, requested)
        for name in self.audit_files:
            flagged = results.table(name).filter("flagged", split="train")
            mended = dict(flagged.select("id", "suggested").rows())
            derived = replace(derived, samples=derive.relabelled(derived.samples, mended))
        return derived
