"""Statistical monitors on every trained model and its training data."""

import json
from collections.abc import Mapping, Sequence

from earmark import files, tsv
from earmark.attacks.derive import Derived
from earmark.audit import monitors
from earmark.audit.monitors import Finding
from earmark.errors import bullets
from earmark.stages.evaluation import baseline_recipe
from earmark.stages.experiment import Data
from earmark.stages.findings import per_seed
from earmark.stages.job import Job, Outputs
from earmark.trust.manifest import Sample

Predictions = Mapping[str, str]
_COLUMNS = "seed", "monitor", "subject", "alert", "statistic", "p_value", "detail"


def of_model(
    test: Sequence[Sample], predicted: Predictions, baselines: Sequence[Predictions]
) -> dict[str, list[Finding]]:
    def said(predictions: Predictions, samples: Sequence[Sample]) -> list[str]:
        return [predictions[sample.id] for sample in samples]

    found = {
        "unlearned": monitors.unlearned_monitor([s.label for s in test], said(predicted, test))
    }
    shared = [sample for sample in test if all(sample.id in each for each in baselines)]
    if baselines and shared:
        before = [said(each, shared) for each in baselines]
        given = [sample.label for sample in shared], said(predicted, shared), before
        found["accuracy"] = monitors.accuracy_monitor(*given)
        found["classes"] = monitors.class_monitor(*given)
    return found


def of_data(
    job: Job, data: Data, derived: Derived, before: Sequence[Sample]
) -> dict[str, list[Finding]]:
    samples, clips = data.training(derived)

    def intensity() -> bytes:
        found = monitors.intensity_monitor(clips, [sample.label for sample in samples])
        return json.dumps([vars(finding) for finding in found]).encode()

    recipe = {"intensity": samples, "code": files.code_digest("audit")}
    labels = ({sample.id: sample.label for sample in each} for each in (before, derived.samples))
    return {
        "drift": monitors.drift_monitor(*labels),
        "intensity": [Finding(**found) for found in json.loads(job.memo.once(recipe, intensity))],
    }


def others(job: Job, by_seed: Sequence[Mapping[str, Predictions]], seed: int) -> list[Predictions]:
    seeds = zip(job.settings.seeds, by_seed, strict=True)
    return [metrics["predictions"] for other, metrics in seeds if other != seed]


def monitor(job: Job) -> Outputs:
    """An experiment is held against its clean run, and the clean run against the last approval."""
    data, clean = Data(job), str(job.run) == "clean"
    history = job.ledger.history(job.approval.dataset)
    previous = [each for each in history if clean and each.root != job.approval.root][-1:]
    kept = [
        job.memo.get(baseline_recipe(job, a, seed)) for a in previous for seed in job.settings.seeds
    ]
    earlier_models = [json.loads(found) for found in kept if found]
    earlier_data = job.ledger.samples(previous[0]) if previous else None
    controls, test, rows = per_seed(job, job.run.control), data.split("test"), []
    for seed, metrics in zip(job.settings.seeds, per_seed(job, job.run), strict=True):
        baselines = earlier_models or others(job, controls, seed)
        before = earlier_data or data.derive(job.run.control, seed).samples
        found = of_model(test, metrics["predictions"], baselines)
        found |= of_data(job, data, data.derive(job.run, seed), before)
        rows += [
            {"seed": seed, **vars(each), **job.provenance()}
            for group in found.values()
            for each in group
        ]
    alerts = {(row["monitor"], row["subject"]): row["detail"] for row in rows if row["alert"]}
    if clean and alerts:
        listed = bullets([f"{name}: {detail}" for (name, _), detail in alerts.items()], 10)
        job.notices.append(f"Alerts on the clean models (results/clean/monitors.tsv):\n{listed}")
    return {"monitors.tsv": tsv.dump(rows, [*_COLUMNS, *job.provenance()])}
