"""Read and hash the dataset, compute missing features, and split."""

import math

from earmark import files, tsv
from earmark.corpus import split
from earmark.dataset import freshness, policy
from earmark.features import shards
from earmark.stages.job import Job, Outputs
from earmark.trust import manifest


def commit(job: Job) -> Outputs:
    stamp = freshness.source_stamp(job.project, job.settings)
    found = policy.usable_data(job.ledger, job.settings, job.threads)
    job.notices += found.listing.notes
    splits = {sample.id: sample.split for sample in found.samples}
    ungrouped = {clip.id for clip in found.listing.clips if not clip.group}
    commitment = {
        "version": 1,
        "related_share": split.related_share(splits, found.family, ungrouped),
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
