"""Score a model on its test clips, and write its bill of materials."""

import json

from earmark import files
from earmark.experiments import metrics
from earmark.experiments.scoring import Scorer
from earmark.report import bom
from earmark.stages.glue.reading import approved_data
from earmark.stages.job import Job, Outputs


def evaluate(job: Job) -> Outputs:
    data, attack, model = (
        approved_data(job),
        job.settings.attack,
        job.trial_input("model.safetensors"),
    )
    derivation = json.loads(job.trial_input("derivation.json").data)
    scorer = Scorer(job.trial, data, model.data, job.trial.embeddings(job.results))
    predicted = scorer.predictions()
    truth = [sample.label for sample in job.trial.test_clips(data)]
    record = {
        "version": 1,
        **{key: derivation[key] for key in ("run", "seed", "training_clips", "victim_clips")},
        **({"fold": derivation["fold"]} if "fold" in derivation else {}),
        "clips": len(data.samples),
        "poisoned": job.trial.run.poisoned,
        "requested": derivation["requested"],
        "flipped": len(derivation["flipped"]),
        **metrics.of_model(
            truth, list(predicted.values()), data.classes, attack.victim, attack.target
        ),
        **job.provenance(),
        "predictions": predicted,
        **({"certificates": scorer.certificates()} if job.trial.run.hardened else {}),
    }
    bill = bom.of_model(model, record, job.approval, job.settings)
    return {"metrics.json": files.readable(record), "bom.cdx.json": files.readable(bill)}
