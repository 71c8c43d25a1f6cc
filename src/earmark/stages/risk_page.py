"""The risk answer on one page."""

from earmark.report.risk_page import Answers
from earmark.stages.job import Job, Outputs


def risk_page(job: Job) -> Outputs:
    answers = Answers.of(job.results)
    job.notices += [*answers.headlines, "Open results/risk.html in a browser."]
    return {"risk.html": answers.page(job.results, job.provenance())}
