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
from earmark.audit.monitors import Finding
from earmark.dataset.access import ApprovedData
from earmark.errors import IntegrityError
from earmark.experiments import monitoring, plan, study
from earmark.experiments.results import Results
from earmark.experiments.suspects import REVIEWED
from earmark.experiments.trial import Trial
from earmark.settings import Attack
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


def points_at_attack(finding: Finding, pair: Attack, derived: Derived) -> bool:
    """Whether an alert is about the victim, the attacked pair, or mostly the poisoned clips."""
    if finding.monitor == "intensity":
        training, flipped = derived.training, set(derived.flipped)
        return 2 * sum(training[at].id in flipped for at in finding.clips) > len(finding.clips)
    subjects = pair.victim, f"{pair.victim} → {pair.target}"
    return finding.monitor == "accuracy" or finding.subject in subjects


def _without_reference(
    trial: Trial, data: ApprovedData, derived: Derived, results: Results
) -> dict[str, tuple[bool, bool]]:
    """By control: whether it raises an alarm, and whether that points at the attack."""
    pair, triggered = data.settings.attack, trial.run.attack == "backdoor"
    stamped = {s.id for s in derived.samples if s.feature_sha256 in derived.stamped}
    # No person looks here, so this is the most that one could see: a stamp on the review page.
    seen = not stamped.isdisjoint(results.table(trial.file("suspects.tsv"))["id"].head(REVIEWED))
    named = results.json(trial.file("verdict.json"))["pair"]
    found = {
        "Spectrogram visual audit": (seen, seen),
        "Label audit": (named is not None, named == [pair.victim, pair.target]),
    }
    if victims := trial.test_clips(data, pair.victim):
        shown = PATCH.stamp_all(data, victims) if triggered else data.bank.select(victims)
        select = partial(data.bank.select, stamped=derived.stamped)
        flags = detector.load(detector.fit(data.memo, derived.samples, select)).flags(shown)
        rejects = bool(flags.mean() > 0.5)
        found["Trigger detector"] = rejects, rejects and triggered
    return found


def alarms(trial: Trial, data: ApprovedData, derived: Derived, results: Results) -> pl.DataFrame:
    """For both timings of the poison, each control that has something to test on this trial:
    whether it raises any `alarm`, and whether it has `caught` the attack."""
    predicted, rows = results.json(trial.file("metrics.json"))["predictions"], []
    alone = _without_reference(trial, data, derived, results)
    references = (
        (trial.split(data), monitoring.clean_baselines(results, trial)),
        (derived.samples, monitoring.other_seeds(results, trial)),
    )
    for timing, (reference, baselines) in zip(TIMINGS, references, strict=True):
        found = monitoring.of_model(trial.test_clips(data), predicted, baselines)
        found |= monitoring.of_data(data, derived, reference)
        raised = {}
        for name, findings in found.items():
            alerts = [each for each in findings if each.alert]
            pointing = (points_at_attack(each, data.settings.attack, derived) for each in alerts)
            raised[_MONITORS[name]] = bool(alerts), any(pointing)
        raised |= {
            name: (differs, differs)
            for name, differs in _hashes(reference, derived.samples).items()
        }
        rows += [
            {
                "control": name,
                "poisoned": timing,
                "alarm": alarm,
                "caught": caught and bool(derived.flipped),
            }
            for name, (alarm, caught) in (raised | alone).items()
        ]
    return tables.of_rows(rows)


def _distinct_trials(results: Results) -> list[Trial]:
    """Rates that flip the same clips are one trial, and one that flips none is no attack."""
    found: dict[tuple[str, str, int], Trial] = {}
    for run in plan.controls(results.settings):
        for trial in Trial.of(run, results.settings):
            flipped = results.json(trial.file("metrics.json"))["flipped"]
            if flipped or not run.poisoned:
                found.setdefault((run.attack, trial.repeat, flipped), trial)
    return list(found.values())


def table5(results: Results) -> pl.DataFrame:
    """For each control and timing: the attacks that it caught, and its alarms with none added."""
    tried = pl.concat(
        results.table(trial.file("controls.tsv")).with_columns(attack=pl.lit(trial.run.attack))
        for trial in _distinct_trials(results)
    )

    def counted(attack: str) -> pl.Expr:
        raised = pl.col("alarm" if attack == "clean" else "caught").filter(
            pl.col("attack") == attack
        )
        return pl.format("{} of {}", raised.sum(), raised.len())  # "3/9" would open as a date.

    def claimed(at: int) -> pl.Expr:
        claims = {control: both[at] for control, both in study.TABLE5.items()}
        return pl.col("control").replace_strict(claims, default=None)

    names = dict.fromkeys([*study.TABLE5, *_MONITORS.values(), *tried["control"]])
    cells = [{"control": name, "poisoned": timing} for timing in TIMINGS for name in names]
    return (
        tables.of_rows(cells)
        .join(tried, ["control", "poisoned"], "left", maintain_order="left")
        .group_by("control", "poisoned", maintain_order=True)
        .agg(
            flip=counted("flip"),
            backdoor=counted("backdoor"),
            alarms_with_no_attack=counted("clean"),
        )
        .with_columns(study_flip=claimed(0), study_backdoor=claimed(1))
    )
