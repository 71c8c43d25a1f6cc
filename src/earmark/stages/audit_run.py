"""The label audit of what one trial trains on."""

from earmark import files, tables
from earmark.experiments import suspects
from earmark.experiments.descriptions import Embeddings
from earmark.report import audit_summary
from earmark.stages.glue.reading import approved_data, declared_clips
from earmark.stages.job import Job, Outputs


def audit_run(job: Job) -> Outputs:
    data = approved_data(job)
    derived = declared_clips(job, data)
    embeddings = Embeddings.of(job.results)
    table, verdict = suspects.audit(data, derived.samples, derived.stamped, embeddings)
    return {
        "suspects.tsv": tables.dump(table),
        "verdict.json": files.readable(audit_summary.in_words(verdict) | job.provenance()),
    }
