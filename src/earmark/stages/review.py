"""The audit's suspects, to look at, listen to and decide on."""

from earmark.report.review import Findings, Judged, Source, page
from earmark.stages.glue.reading import approved_data
from earmark.stages.job import Job, Outputs


def review(job: Job) -> Outputs:
    data, verdict = approved_data(job), job.results.json("audit/verdict.json")
    samples = {sample.id: sample for sample in data.samples}
    clips = [
        Judged(samples[row["id"]], row["suggested"], row["score"], row["flagged"])
        for row in job.results.rows("audit/suspects.tsv")
    ]
    findings = Findings(
        kind="audit",
        verdict=verdict["verdict"],
        summary=verdict["summary"],
        clips=clips,
        trusted=[clip.sample for clip in clips if not clip.flagged],
        provenance=job.provenance(),
        classes=verdict["classes"],
    )
    job.notices.append(f"{verdict['summary'][0]} Open results/audit/review.html in a browser.")
    source = Source(data.ledger, data.settings, data.bank, data.waveform)
    return {"review.html": page(findings, source)}
