"""Every result on one page, below the verdict."""

from earmark.report.page import report
from earmark.stages.job import Job, Outputs


def page(job: Job) -> Outputs:
    origin = {
        **job.provenance(),
        "approval": job.approval,
        "pipeline": job.ledger.pipeline().key.id,
        "code": job.declaration.code,
    }
    job.notices.append("Open results/report.html in a browser.")
    return {"report.html": report(job.results, origin)}
