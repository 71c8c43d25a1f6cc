"""Judge every approved label, give each class a verdict, and find near-duplicates."""

from earmark import files, tables
from earmark.experiments import suspects
from earmark.experiments.descriptions import Embeddings
from earmark.report import audit_summary
from earmark.stages.glue.reading import approved_data
from earmark.stages.job import Job, Outputs


def audit(job: Job) -> Outputs:
    data = approved_data(job)
    table, verdict = suspects.audit(data, data.samples, {}, Embeddings.of(job.results))
    duplicates = suspects.duplicates(data)
    verdict = audit_summary.in_words(verdict) | {"duplicates": audit_summary.copies(duplicates)}
    job.notices.append("\n  ".join([*verdict["summary"], verdict["duplicates"]["summary"]]))
    return {
        "suspects.tsv": tables.dump(table),
        "duplicates.tsv": tables.dump(duplicates),
        "verdict.json": files.readable(verdict | job.provenance()),
    }
