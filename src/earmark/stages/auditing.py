"""The stages that look for wrong labels, and measure what mending them gains."""

import json
from dataclasses import asdict

from earmark import files, tsv
from earmark.stages import plan
from earmark.stages.experiment import Data
from earmark.stages.findings import per_seed, publish, summarise
from earmark.stages.job import Job, Outputs


def audit(job: Job) -> Outputs:
    """The audit is given features, labels and groups, and nothing of any attack."""
    data = Data(job)
    samples, clips = data.training(data.declared() if job.wildcards else data.derive(job.run, 0))
    groups = [data.clips[sample.id]["group"] for sample in samples]

    def compute() -> bytes:
        from earmark.audit.labels import audit_labels

        found = audit_labels(clips, [sample.label for sample in samples], groups)
        return json.dumps(vars(found), default=lambda array: array.tolist()).encode()

    recipe = {"audit": samples, "groups": groups, "code": files.code_digest("audit")}
    found = json.loads(job.memo.once(recipe, compute))
    columns = [found.pop(name) for name in ("suggested", "score", "flagged")]
    rows: list[tsv.Row] = [
        {
            "id": sample.id,
            "label": sample.label,
            "suggested": suggested,
            "score": score,
            "flagged": flagged,
        }
        | {"action": "relabel" if flagged else ""}
        for sample, suggested, score, flagged in zip(samples, *columns, strict=True)
    ]
    rows.sort(key=lambda row: (-row["score"], row["id"]))
    flags = sum(row["flagged"] for row in rows)
    if not job.wildcards:
        pair = (
            "{} → {} looks attacked".format(*found["pair"])
            if found["pair"]
            else "no class pair looks attacked"
        )
        job.notices.append(
            f"Label audit: {flags:,} of {len(rows):,} training clips flagged; {pair}."
        )
    verdict = {"version": 1, "clips": len(rows), "flagged": flags, **found, **job.provenance()}
    return {"suspects.tsv": tsv.dump(rows), "verdict.json": files.readable(verdict)}


def differential(job: Job) -> Outputs:
    from earmark.audit.differential import ClipEffect, GroupEffect, differential

    data = Data(job)
    samples = data.split("train")
    groups = [data.clips[sample.id]["group"] for sample in samples]
    found = differential(data.bank.select(samples), [sample.label for sample in samples], groups)
    by_clip = [
        {"id": samples[row.index].id, "label": samples[row.index].label, **asdict(row)}
        for row in found.by_clip
    ]
    by_group = [{**asdict(row), **job.provenance()} for row in found.by_group]
    return {
        "groups.tsv": tsv.dump(by_group, [*GroupEffect.__annotations__, *job.provenance()]),
        "influence.tsv": tsv.dump(by_clip, ["id", "label", *list(ClipEffect.__annotations__)[1:]]),
    }


def defence(job: Job) -> Outputs:
    runs = plan.defence(job.settings)
    rows = {name: {"model": name, **summarise(job, run)} for name, run in runs.items()}
    caught, wrongly = [], []
    for seed, derivation in zip(
        job.settings.seeds, per_seed(job, runs["poisoned"], "derivation.json"), strict=True
    ):
        suspects = job.table(f"{runs['poisoned']}/seed-{seed}/suspects.tsv")
        flagged = {row["id"] for row in suspects if row["flagged"] == "true"}
        caught.append(len(flagged & set(derivation["flipped"])))
        wrongly.append(len(flagged) - caught[-1])
    attack, clear = rows["poisoned"]["lift"], rows["poisoned"]["lift_low"] > 0
    for name, row in rows.items():
        remedy, repaired = name in ("repaired", "balanced") and clear, name == "repaired"
        row["lift_removed"] = 1 - row["lift"] / attack if remedy else None
        row["flips_flagged"] = sum(caught) / len(caught) if repaired else None
        row["others_flagged"] = sum(wrongly) / len(wrongly) if repaired else None
    shown = "model", "flipped", "accuracy%", "asr±", "lift±", "victim_recall%", "lift_removed%"
    return publish(job, "defence.tsv", "Remedies", list(rows.values()), shown)
