"""Statistical monitors on every trained model and its training data."""

import json
from collections.abc import Mapping, Sequence

import polars as pl

from earmark import tables
from earmark.attacks.derive import Derived
from earmark.audit import monitors
from earmark.audit.monitors import Finding
from earmark.dataset.access import ApprovedData
from earmark.experiments.results import Results
from earmark.experiments.runs import Run
from earmark.experiments.trial import Trial
from earmark.trust import archive
from earmark.trust.entries import Approval
from earmark.trust.manifest import Sample

Predictions = Mapping[str, str]
_COLUMNS = "seed", "monitor", "subject", "alert", "statistic", "p_value", "detail"


def of_model(
    test: Sequence[Sample], predicted: Predictions, baselines: Sequence[Predictions]
) -> dict[str, list[Finding]]:
    """The monitors of a model's predictions, by name. Two of them need baselines."""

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
    data: ApprovedData, derived: Derived, before: Sequence[Sample]
) -> dict[str, list[Finding]]:
    """The monitors of what a model trains on, by name. Drift is measured from `before`."""
    samples = derived.training

    def intensity() -> bytes:
        clips = data.bank.select(samples, derived.stamped)
        found = monitors.intensity_monitor(clips, [sample.label for sample in samples])
        return json.dumps([vars(finding) for finding in found]).encode()

    labels = ({sample.id: sample.label for sample in each} for each in (before, derived.samples))
    stamps = json.loads(data.memo.once(intensity, samples=samples))
    return {
        "drift": monitors.drift_monitor(*labels),
        "intensity": [Finding(**found) for found in stamps],
    }


def other_seeds(results: Results, trial: Trial) -> list[Predictions]:
    """The predictions of the other trials of this trial's run."""
    others = (each for each in Trial.of(trial.run, results.settings) if each != trial)
    return [results.json(each.file("metrics.json"))["predictions"] for each in others]


def _models_of(data: ApprovedData, approval: Approval) -> list[Predictions]:
    """The predictions of an earlier approval's clean models, if they were trained as ours are."""
    names = [trial.file("metrics.json") for trial in Trial.of(Run(), data.settings)]
    trained_with = data.settings.flat("model", "train").items()
    alike = {
        found.name: json.loads(found.data)["predictions"]
        for found in archive.find(data.ledger, approval.root, names)
        if trained_with <= found.attestation.settings.items()
    }
    return [alike[name] for name in names if name in alike]


def monitor(run: Run, data: ApprovedData, results: Results) -> pl.DataFrame:
    """An experiment is held against its clean run, and the clean run against the last approval."""
    history = data.ledger.history(data.approval.dataset) if run == Run() else []
    previous = next((each for each in history[::-1] if each.root != data.approval.root), None)
    earlier_models = _models_of(data, previous) if previous else []
    earlier_data = data.ledger.samples(previous) if previous else []
    rows = []
    for trial in Trial.of(run, data.settings):
        predicted = results.json(trial.file("metrics.json"))["predictions"]
        baselines = earlier_models or other_seeds(results, trial.control)
        before = earlier_data or trial.control.clips(data, results).samples
        found = of_model(trial.test_clips(data), predicted, baselines)
        found |= of_data(data, trial.clips(data, results), before)
        rows += [{"seed": trial.seed, **vars(each)} for group in found.values() for each in group]
    return tables.of_rows(rows, _COLUMNS)
