"""The stages that turn results into plots and pages."""

import numpy as np

from earmark import files
from earmark.attacks.derive import shuffled
from earmark.features import decode
from earmark.report import page
from earmark.report import plots as drawing
from earmark.report import review as reviewing
from earmark.report.results import Results
from earmark.stages import plan
from earmark.stages.controls import REVIEWED
from earmark.stages.experiment import Data
from earmark.stages.job import Job, Outputs
from earmark.trust.manifest import Sample


def plots(job: Job) -> Outputs:
    name = job.wildcards["plot"]
    if name != "triggers":
        return {f"{name}.png": drawing.draw(name, Results(job.settings, job.read))}
    data = Data(job)
    # The first clip that an attack poisons, which is also the first example of the tone.
    sample = shuffled(data.split("train", job.settings.attack.victim), "flip", job.seed)[0]
    clips = {trigger: data.stamp(sample, trigger) for trigger in plan.triggers(job.settings)}
    clips = {"clean": data.bank.read(sample), **clips}
    return {"triggers.png": drawing.spectrograms(clips, job.settings)}


def review(job: Job) -> Outputs:
    data, settings = Data(job), job.settings
    samples = {sample.id: sample for sample in data.samples}

    def media(sample: Sample) -> dict[str, bytes | None]:
        sound = None
        if settings.dataset.kind != "arrays":
            wave = data.waveform(sample)
            sound = decode.wav(
                wave * 0.9 / (np.abs(wave).max() or 1), settings.features.sample_rate
            )
        return {
            "picture": drawing.thumbnail(data.bank.read(sample)),
            "sound": sound,
        }

    rows, cap = reviewing.chosen(
        job.table("audit/suspects.tsv"), REVIEWED, settings.dataset.seconds
    )
    values = {**job.provenance(), "audit": job.json("audit/verdict.json"), "cap": cap}
    clips = [row | media(samples[row["id"]]) for row in rows]
    return {"review.html": reviewing.page(clips, values)}


def report(job: Job) -> Outputs:
    origin = {
        **job.provenance(),
        "approval": job.approval,
        "pipeline": job.ledger.pipeline().key.id,
        "code": files.code_digest(),
        "reviewed": REVIEWED,
    }
    job.notices.append("Open results/report.html in a browser.")
    return {"report.html": page.report(Results(job.settings, job.read), origin)}
