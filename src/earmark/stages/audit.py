"""Rank the approved training clips by how wrong their labels look."""

from earmark import files, tables
from earmark.experiments import suspects
from earmark.stages.glue.reading import approved_data
from earmark.stages.job import Job, Outputs


def audit(job: Job) -> Outputs:
    data = approved_data(job)
    table, verdict = suspects.audit(data, data.split("train"), {})
    pair = " → ".join(verdict["pair"]) if verdict["pair"] else "no class pair"
    job.notices.append(
        f"Label audit: {verdict['flagged']:,} of {len(table):,} training clips flagged; "
        f"{pair} looks attacked."
    )
    return {
        "suspects.tsv": tables.dump(table),
        "verdict.json": files.readable(verdict | job.provenance()),
    }
