"""Statistical monitors on every trained model and its training data, each with its reference."""

import json
from collections.abc import Mapping, Sequence
from typing import NamedTuple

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
from earmark.tsv import Row

Predictions = Mapping[str, str]
_COLUMNS = (
    *("seed", "monitor", "subject", "alert", "statistic", "p_value", "detail"),
    *("fold", "checked", "reference"),
)
_ALONE = "the run's own clips"


class Reference(NamedTuple):
    """What a trial is held against. If there are no `baselines`, `lacking` says why."""

    name: str
    samples: Sequence[Sample]
    baselines: Sequence[Predictions]
    lacking: str = "none of its models tested these clips"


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


def clean_baselines(results: Results, trial: Trial) -> list[Predictions]:
    """Models that differ from the trial only in the seed or, where it is an attack, the poison.

    A fold has one clean model, so that is all there is for an attack, and the clean run has none.
    """
    if trial.fold is None:
        return other_seeds(results, trial.control)
    paired = [trial.control] if trial != trial.control else []
    return [results.json(each.file("metrics.json"))["predictions"] for each in paired]


def other_seeds(results: Results, trial: Trial) -> list[Predictions]:
    """The predictions of the run's other models on the same test clips. Other folds have none."""
    others = (t for t in Trial.of(trial.run, results.settings) if t != trial and t.fold is None)
    return [results.json(each.file("metrics.json"))["predictions"] for each in others]


def _earlier(data: ApprovedData, approval: Approval) -> Reference:
    """An earlier approval's labels, and its clean models if they were made as ours are."""
    names = [trial.file("metrics.json") for trial in Trial.of(Run(), data.settings)]
    ours = data.settings.flat("model", "train", "features", "dataset.seconds")
    alike, lacking = dict[str, Predictions](), "its clean models are not in the store"
    for found in archive.find(data.ledger, approval.root, names):
        theirs = found.attestation.settings
        if changed := [name for name in ours if theirs.get(name, ours[name]) != ours[name]]:
            lacking = f"its models were trained with another {changed[0]}"
        else:
            alike.setdefault(found.name, json.loads(found.data)["predictions"])
    baselines = [alike[name] for name in names if name in alike]
    if baselines and data.settings.evaluation.folds:  # Together, its folds tested each clip once.
        baselines = [{name: said for each in baselines for name, said in each.items()}]
    return Reference(
        f"approval {approval.index}", data.ledger.samples(approval), baselines, lacking
    )


def _earlier_approvals(data: ApprovedData) -> list[Reference]:
    """The last approval of other data, and the first, so that slow poisoning shows too."""
    others = [a for a in data.ledger.history(data.approval.dataset) if a.root != data.approval.root]
    return [
        _earlier(data, each) for each in {a.root: a for a in (*others[-1:], *others[:1])}.values()
    ]


def _rows(found: Mapping[str, list[Finding]], reference: Reference, among: int) -> list[Row]:
    """A row for each test, with p corrected for the number of references, or why there is none."""
    rows = [
        {**vars(each), "p_value": min(1.0, each.p_value * among), "checked": True}
        | {"alert": each.p_value * among <= monitors.ALPHA}
        for name in ("accuracy", "classes", "drift")
        for each in found.get(name, [])
    ]
    if not found["drift"]:
        rows.append({"monitor": "drift", "detail": "no label has changed", "checked": True})
    if "accuracy" not in found:
        rows += _not_checked(("accuracy", "class"), reference.lacking)
    return [row | {"reference": reference.name} for row in rows]


def _not_checked(names: Sequence[str], why: str) -> list[Row]:
    return [{"monitor": name, "detail": f"not checked: {why}", "checked": False} for name in names]


def monitor(run: Run, data: ApprovedData, results: Results) -> pl.DataFrame:
    """An experiment is held against its clean run, and the clean run against earlier approvals."""
    earlier, rows = _earlier_approvals(data) if run == Run() else [], []
    for trial in Trial.of(run, data.settings):
        predicted = results.json(trial.file("metrics.json"))["predictions"]
        test, derived, references = trial.test_clips(data), trial.clips(data, results), earlier
        if run != run.control:
            samples, baselines = (
                trial.control.clips(data, results).samples,
                clean_baselines(results, trial),
            )
            references = [
                Reference(f"the run {run.control}", samples, baselines, "it has no other seed")
            ]
        alone = of_model(test, predicted, []) | of_data(data, derived, derived.samples)
        found: list[Row] = [
            {**vars(each), "checked": True, "reference": _ALONE}
            for each in (*alone["unlearned"], *alone["intensity"])
        ]
        if not alone["intensity"]:
            found += _not_checked(["intensity"], "there are too few training clips")
        for reference in references:
            tests = of_model(test, predicted, reference.baselines)
            found += _rows(
                tests | of_data(data, derived, reference.samples), reference, len(references)
            )
        if not references:
            why = "there is no earlier approval" if run == Run() else "it is its own control"
            found += _not_checked(("accuracy", "class", "drift"), why)
        rows += [{"seed": trial.seed, "fold": trial.fold, "alert": False} | row for row in found]
    return tables.of_rows(rows, _COLUMNS)


def references(table: pl.DataFrame) -> list[str]:
    """From monitors.tsv, a sentence for each reference, and for each reason not to check."""
    said = pl.when("checked").then(pl.format("held against {}", "reference"))
    where = pl.format(" ({})", "reference").fill_null("")
    grouped = (
        table.with_columns(pl.col("reference").cast(pl.String))
        .with_columns(said=said.otherwise(pl.col("detail") + where))
        .group_by("said", maintain_order=True)
        .agg(pl.col("monitor").unique(maintain_order=True).str.join(", "))
    )
    return [f"{names}: {said}" for said, names in grouped.rows()]
