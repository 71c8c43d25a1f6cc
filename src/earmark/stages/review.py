"""The most suspect clips, to look at and listen to."""

from earmark.report.review import of_audit
from earmark.stages.glue.reading import approved_data
from earmark.stages.job import Job, Outputs


def review(job: Job) -> Outputs:
    return {"review.html": of_audit(approved_data(job), job.results, job.provenance())}
