"""The gate as every stage that reads features meets it, and the stage that declares a run."""

import io
from functools import cached_property
from typing import Any

import numpy as np
import soundfile
from numpy.typing import NDArray

from earmark import files, tsv
from earmark.attacks import triggers
from earmark.attacks.derive import Derived, derive, repair, shuffled
from earmark.attacks.runs import TRIGGERS, Run
from earmark.corpus import source
from earmark.errors import InputError, RootMismatchError
from earmark.features import build, decode, shards
from earmark.features.bank import Bank, Selection
from earmark.features.extract import Extractor
from earmark.stages.job import Job, Outputs
from earmark.trust import gate, manifest
from earmark.trust.manifest import Sample

EXAMPLES = 3


class Data:
    """The approved samples and their features. Making one checks the root; nothing skips that."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self.samples = manifest.load(job.read("dataset/manifest.tsv"))
        gate.check(job.ledger, job.settings.dataset.name, self.samples, vars(job.approval))
        self.classes = manifest.classes(self.samples)
        self.bank = Bank(job.memo.store, shards.load_index(job.read("dataset/shards.json")))

    def split(self, name: str, label: str | None = None) -> list[Sample]:
        return [s for s in manifest.in_split(self.samples, name) if label in (None, s.label)]

    @cached_property
    def extremes(self) -> tuple[float, float]:
        return self.bank.extremes(self.split("train"))

    @cached_property
    def clips(self) -> dict[str, dict[str, str]]:
        """Each sample's file and group, by id."""
        return {row["id"]: row for row in self._job.table("dataset/clips.tsv")}

    @cached_property
    def extractor(self) -> Extractor:
        return build.extractor(self._job.settings)

    def waveform(self, sample: Sample) -> NDArray[np.float64]:
        dataset = self._job.settings.dataset
        if dataset.kind == "arrays":
            raise InputError("A tone needs audio, and this dataset holds arrays. Use `backdoor/`.")
        path = source.folder(self._job.project, dataset) / self.clips[sample.id]["file"]
        return self.extractor.waveform(
            build.read_clip(path, sample.id, sample.audio_sha256), sample.id
        )

    def toned(self, sample: Sample) -> NDArray[np.float64]:
        settings = self._job.settings
        return triggers.tone(
            self.waveform(sample), settings.backdoor.tone, settings.features.sample_rate
        )

    def stamp(self, sample: Sample, trigger: str) -> NDArray[Any]:
        backdoor = self._job.settings.backdoor
        if trigger == "tone":
            return self.extractor.spectrogram(self.toned(sample))
        if trigger == "blend":
            return triggers.blend(self.bank.read(sample), backdoor.blend, self.extremes)
        return triggers.patch(self.bank.read(sample), backdoor.patch, self.extremes[1])

    def stamped(self, samples: list[Sample], trigger: str) -> NDArray[Any]:
        return np.stack([self.stamp(sample, trigger) for sample in samples])

    def derive(self, run: Run, seed: int) -> Derived:
        job, trigger = self._job, TRIGGERS.get(run.attack)
        stamp = (lambda sample: self.stamp(sample, trigger)) if trigger else None
        derived = derive(self.samples, run, seed, job.settings.attack, stamp)
        if run.variant == "repaired":
            suspects = job.table(f"{run.as_variant('')}/seed-{seed}/suspects.tsv")
            labels = {row["id"]: row["suggested"] for row in suspects if row["flagged"] == "true"}
            derived.samples[:] = repair(derived.samples, labels)
        return derived

    def declared(self) -> Derived:
        """This job's run, derived again and held against its signed manifest."""
        derived, name = self.derive(self._job.run, self._job.seed), self._job.beside("manifest.tsv")
        if manifest.dump(derived.samples) != self._job.read(name):
            raise RootMismatchError(
                f"{gate.MISMATCH}\n  results/{name} is not what {self._job.run} derives from the "
                "approved data. Delete it and run the workflow again."
            )
        return derived

    def training(self, derived: Derived) -> tuple[list[Sample], Selection]:
        samples = manifest.in_split(derived.samples, "train")
        return samples, self.bank.select(samples, derived.stamped)


def declare(job: Job) -> Outputs:
    derived = Data(job).derive(job.run, job.seed)
    record = {
        "version": 1,
        "run": str(job.run),
        "seed": job.seed,
        "approved_root": job.approval.root,
        "derived_root": manifest.root(derived.samples),
        "training_clips": len(manifest.in_split(derived.samples, "train")),
        "victim_clips": derived.victims,
        "requested": derived.requested,
        "flipped": derived.flipped,
    }
    return {
        "manifest.tsv": manifest.dump(derived.samples),
        "derivation.json": files.readable(record),
    }


def tone_examples(job: Job) -> Outputs:
    """Victim clips with and without the tone, and the SNR measured in the files themselves."""
    data, rate = Data(job), job.settings.features.sample_rate
    victims = shuffled(data.split("train", job.settings.attack.victim), "flip", job.seed)
    outputs: Outputs = {}
    rows = []
    for number in range(1, EXAMPLES + 1):
        sample = victims[(number - 1) % len(victims)]
        waves = {
            f"clean-{number}.wav": data.waveform(sample),
            f"tone-{number}.wav": data.toned(sample),
        }
        gain = 0.9 / (max(float(np.abs(wave).max()) for wave in waves.values()) or 1)
        outputs |= {name: decode.wav(wave * gain, rate) for name, wave in waves.items()}
        heard = (soundfile.read(io.BytesIO(outputs[name]))[0] for name in waves)
        row = {"example": number, "id": sample.id, "hertz": job.settings.backdoor.tone.hertz}
        rows.append({**row, "snr_db": triggers.snr_db(*heard), **job.provenance()})
    return {**outputs, "snr.tsv": tsv.dump(rows)}
