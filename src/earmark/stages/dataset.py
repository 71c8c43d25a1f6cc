"""The stages from files on disk to the gate."""

import math
from collections import Counter

from earmark import files, tsv
from earmark.corpus import source
from earmark.dataset import freshness
from earmark.report import terminal
from earmark.stages.job import Job, Outputs
from earmark.trust import gate, manifest


def fetch(job: Job) -> Outputs:
    dataset = job.settings.dataset
    source.provide(job.project, dataset)
    used = ("clips", "seconds", "seed") if dataset.kind == "demo" else ("url", "sha256")
    return {"source.json": files.readable({key: getattr(dataset, key) for key in ("kind", *used)})}


def commit(job: Job) -> Outputs:
    from earmark.corpus import split
    from earmark.dataset.policy import usable_data
    from earmark.features import shards

    stamp = freshness.of_source(job.project, job.settings)
    found = usable_data(job.ledger, job.settings, job.threads)
    job.notices += found.listing.notes
    commitment = {
        "version": 1,
        "related_share": split.related_share({s.id: s.split for s in found.samples}, found.family),
        "values": len(found.samples) * math.prod(found.shards[0].shape),
        "made_with": found.made_with,
        "stamp": stamp,
        "shards": [shard.sha256 for shard in found.shards],
    }
    rows = ([clip.id, clip.file, clip.group, found.family[clip.id]] for clip in found.listing.clips)
    return {
        "manifest.tsv": manifest.dump(found.samples),
        "clips.tsv": tsv.dump_cells(["id", "file", "group", "family"], rows),
        "shards.json": shards.dump_index(found.shards),
        "commitment.json": files.readable(commitment),
    }


def sign(job: Job) -> Outputs:
    """The curator's signature on the root: made on first use, and afterwards only looked up."""
    if not job.ledger.latest(job.settings.dataset.name):
        from earmark.dataset.policy import approve_first_use

        samples = manifest.load(job.read("dataset/manifest.tsv"))
        made_with = job.json("dataset/commitment.json")["made_with"]
        job.notices.append(approve_first_use(job.ledger, job.settings, samples, made_with) or "")
    signed = job.approval.envelope.dump()
    job.ledger.leave_hint()
    return {"approval.json": signed}


def check(job: Job) -> Outputs:
    job.project.forget("seen")
    samples = manifest.load(job.read("dataset/manifest.tsv"))
    commitment = job.json("dataset/commitment.json")
    gate.check(job.ledger, job.settings.dataset.name, samples, commitment["made_with"])
    job.memo.put({"index": job.approval.root}, job.read("dataset/shards.json"))  # for `predict`
    freshness.record(job.project, commitment["stamp"], commitment["shards"])
    facts = {"clips": len(samples), **{key: commitment[key] for key in ("values", "related_share")}}
    job.notices.append(
        f"Gate passed: {len(samples):,} clips have the approved root {job.approval.root[:16]}. "
        f"{facts['related_share']:.1%} of test clips are related to a training clip."
    )
    return {"gate.json": files.readable({"version": 1, **job.provenance(), **facts})}


def table1(job: Job) -> Outputs:
    samples = manifest.load(job.read("dataset/manifest.tsv"))
    family = {row["id"]: row["family"] for row in job.table("dataset/clips.tsv")}
    trained = {family[sample.id] for sample in manifest.in_split(samples, "train")}
    related = Counter(
        s.label for s in manifest.in_split(samples, "test") if family[s.id] in trained
    )
    cells = Counter((sample.label, sample.split) for sample in samples)
    counts = Counter(sample.label for sample in samples)
    rows = [
        {
            "class": label,
            "count": counts[label],
            "fraction": counts[label] / len(samples),
            **{split: cells[label, split] for split in manifest.SPLITS},
            "related": related[label] / cells[label, "test"],
            **job.provenance(),
        }
        for label in sorted(counts, key=lambda label: (-counts[label], label))
    ]
    columns = "class", "count", "fraction%", *manifest.SPLITS, "related%"
    job.notices.append(terminal.table("Table 1: classes", rows, columns))
    return {"table1.tsv": tsv.dump(rows)}
