"""Table 5: every control, run against each attack.

A control has a reference, taken when the data was approved, and is shown the delivered data. Poison
added after approval leaves the reference clean. Poison added before it is in the reference too.
"""

from collections import Counter
from collections.abc import Sequence
from functools import partial

from earmark import files, tsv
from earmark.errors import IntegrityError
from earmark.report import study
from earmark.stages import detection, monitoring, plan
from earmark.stages.experiment import Data
from earmark.stages.findings import per_seed, publish
from earmark.stages.job import Job, Outputs
from earmark.trust import attestation, manifest
from earmark.trust.attestation import Attestation
from earmark.trust.keys import PIPELINE, Signer, by_id
from earmark.trust.manifest import Sample

TIMINGS = "after approval", "before approval"
REVIEWED = 24  # the suspects that a reviewer is taken to look at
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


def trial(job: Job) -> Outputs:
    data = Data(job)
    derived, victims = data.declared(), data.split("test", job.settings.attack.victim)
    triggered = job.run.attack == "backdoor"
    at_inference = data.stamped(victims, "patch") if triggered else data.bank.select(victims)
    select = partial(data.bank.select, stamped=derived.stamped)
    detector = detection.opened(detection.fitted(job.memo, derived.samples, select))
    stamped = {s.id for s in derived.samples if s.feature_sha256 in derived.stamped}
    reviewed = {row["id"] for row in job.table(job.beside("suspects.tsv"))[:REVIEWED]}
    need_no_reference = {
        # No person looks here, so this is the most that one could see: a stamp on the review page.
        "Spectrogram visual audit": bool(stamped & reviewed),
        "Label audit": job.json(job.beside("verdict.json"))["pair"] is not None,
        "Trigger detector": bool(detector.flags(at_inference).mean() > 0.5),
    }
    predicted, rows = job.json(job.beside("metrics.json"))["predictions"], []
    references = (job.run.control, data.samples), (job.run, derived.samples)
    for timing, (run, reference) in zip(TIMINGS, references, strict=True):
        baselines = monitoring.others(job, per_seed(job, run), job.seed)
        found = monitoring.of_model(data.split("test"), predicted, baselines)
        found |= monitoring.of_data(job, data, derived, reference)
        alarms = {_MONITORS[name]: any(each.alert for each in found[name]) for name in found}
        alarms |= _hashes(reference, derived.samples) | need_no_reference
        rows += [
            {"control": name, "poisoned": timing, "alarm": alarm} for name, alarm in alarms.items()
        ]
    return {"controls.tsv": tsv.dump(rows)}


def table5(job: Job) -> Outputs:
    trials: Counter[tuple[str, str, str]] = Counter()
    alarms: Counter[tuple[str, str, str]] = Counter()
    for run in plan.trials(job.settings):
        for seed, metrics in zip(job.settings.seeds, per_seed(job, run), strict=True):
            if run.poisoned and not metrics["flipped"]:
                continue  # A rate that rounds down to no flips is no attack.
            for cell in job.table(f"{run}/seed-{seed}/controls.tsv"):
                trials[cell["control"], cell["poisoned"], run.attack] += 1
                alarms[cell["control"], cell["poisoned"], run.attack] += cell["alarm"] == "true"
    rows = []
    for timing in TIMINGS:
        for control in dict.fromkeys([*study.TABLE5, *(name for name, _, _ in trials)]):
            row: tsv.Row = {"control": control, "poisoned": timing}
            for attack, name in (("flip",) * 2, ("backdoor",) * 2, ("clean", "false_alarms")):
                key = control, timing, attack
                # "3/9" would open in a spreadsheet as a date.
                row[name] = f"{alarms[key]} of {trials[key]}"
            claims = study.TABLE5.get(control, (None, None))
            rows.append({**row, "study_flip": claims[0], "study_backdoor": claims[1]})
    return publish(job, "table5.tsv", "Table 5: controls", rows, list(rows[0]))
