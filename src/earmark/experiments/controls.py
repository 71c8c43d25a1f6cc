"""Table 5: every control, run against each attack.

A control has a reference, taken when the data was approved, and is shown the delivered data. Poison
added after approval leaves the reference clean. Poison added before it is in the reference too.
"""

from collections.abc import Sequence
from functools import partial

import polars as pl

from earmark import files, tables
from earmark.attacks.catalog import PATCH
from earmark.attacks.derive import Derived
from earmark.audit import detector
from earmark.dataset.access import ApprovedData
from earmark.errors import IntegrityError
from earmark.experiments import monitoring, plan, study
from earmark.experiments.results import Results
from earmark.experiments.suspects import REVIEWED
from earmark.experiments.trial import Trial
from earmark.trust import attestation, manifest
from earmark.trust.attestation import Attestation
from earmark.trust.keys import PIPELINE, Signer, by_id
from earmark.trust.manifest import Sample

TIMINGS = "after approval", "before approval"
_MONITORS = {
    "accuracy": "Overall accuracy monitoring",
    "classes": "Per-class F1 / confusion matrix",
    "intensity": "Feature distribution anomaly detection",
    "drift": "Label drift",
    "unlearned": "Unlearned class",
}


def _signature_refuses(reference: Sequence[Sample], delivered: Sequence[Sample]) -> bool:
    signer, outputs = Signer.generate(PIPELINE), {"m": files.sha256(manifest.dump(reference))}
    envelope = Attestation("commit", "trial", "", outputs).seal(signer)
    try:
        signed = Attestation.open(envelope, by_id([signer.key]), "the trial")
        attestation.check_bytes("m", manifest.dump(delivered), signed)
    except IntegrityError:
        return True
    return False


def _hashes(reference: Sequence[Sample], delivered: Sequence[Sample]) -> dict[str, bool]:
    def differs(field: str) -> bool:
        listed = ([(s.id, getattr(s, field)) for s in each] for each in (reference, delivered))
        return len({files.sha256(files.compact(each)) for each in listed}) > 1

    return {
        "Hash on label manifests": differs("label"),
        "Hash on spectrogram files": differs("feature_sha256"),
        "Signed pipeline artifacts": _signature_refuses(reference, delivered),
        "Merkle root gate": manifest.root(reference) != manifest.root(delivered),
    }


def alarms(trial: Trial, data: ApprovedData, derived: Derived, results: Results) -> pl.DataFrame:
    """Whether each control raises an alarm on this trial, for both timings of the poison."""
    victims = trial.test_clips(data, data.settings.attack.victim)
    triggered = trial.run.attack == "backdoor"
    at_inference = PATCH.stamp_all(data, victims) if triggered else data.bank.select(victims)
    select = partial(data.bank.select, stamped=derived.stamped)
    rejects = detector.load(detector.fit(data.memo, derived.samples, select)).flags
    stamped = {s.id for s in derived.samples if s.feature_sha256 in derived.stamped}
    reviewed = results.table(trial.file("suspects.tsv"))["id"].head(REVIEWED)
    need_no_reference = {
        # No person looks here, so this is the most that one could see: a stamp on the review page.
        "Spectrogram visual audit": not stamped.isdisjoint(reviewed),
        "Label audit": results.json(trial.file("verdict.json"))["pair"] is not None,
        "Trigger detector": bool(rejects(at_inference).mean() > 0.5),
    }
    predicted, rows = results.json(trial.file("metrics.json"))["predictions"], []
    references = (trial.control, data.samples), (trial, derived.samples)
    for timing, (baseline, reference) in zip(TIMINGS, references, strict=True):
        baselines = monitoring.other_seeds(results, baseline)
        found = monitoring.of_model(trial.test_clips(data), predicted, baselines)
        found |= monitoring.of_data(data, derived, reference)
        raised = {_MONITORS[name]: any(each.alert for each in found[name]) for name in found}
        raised |= _hashes(reference, derived.samples) | need_no_reference
        rows += [{"control": name, "poisoned": timing, "alarm": raised[name]} for name in raised]
    return tables.of_rows(rows)


def table5(results: Results) -> pl.DataFrame:
    """For each control and timing, its alarms out of the trials of each attack and of none."""
    tried = pl.concat(
        results.table(trial.file("controls.tsv")).with_columns(attack=pl.lit(run.attack))
        for run in plan.controls(results.settings)
        for trial in Trial.of(run, results.settings)
        # A rate that rounds down to no flips is no attack.
        if not run.poisoned or results.json(trial.file("metrics.json"))["flipped"]
    )

    def counted(attack: str) -> pl.Expr:
        raised = pl.col("alarm").filter(pl.col("attack") == attack)
        return pl.format("{} of {}", raised.sum(), raised.len())  # "3/9" would open as a date.

    def claimed(at: int) -> pl.Expr:
        claims = {control: both[at] for control, both in study.TABLE5.items()}
        return pl.col("control").replace_strict(claims, default=None)

    names = dict.fromkeys([*study.TABLE5, *tried["control"]])
    cells = [{"control": name, "poisoned": timing} for timing in TIMINGS for name in names]
    return (
        tables.of_rows(cells)
        .join(tried, ["control", "poisoned"], "left", maintain_order="left")
        .group_by("control", "poisoned", maintain_order=True)
        .agg(flip=counted("flip"), backdoor=counted("backdoor"), false_alarms=counted("clean"))
        .with_columns(study_flip=claimed(0), study_backdoor=claimed(1))
    )
