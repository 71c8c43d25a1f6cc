"""Try the detector on clean and stamped test clips."""

from earmark.audit import detector
from earmark.experiments.detection import rejections
from earmark.stages.glue.publishing import publish
from earmark.stages.glue.reading import approved_data
from earmark.stages.job import Job, Outputs


def detection(job: Job) -> Outputs:
    table = rejections(approved_data(job), detector.load(job.results.read(detector.FILE)))
    shown = "trigger", "clips", "rejected", "share±"
    return {"detection.tsv": publish(job, table, "Trigger detector", shown)}
