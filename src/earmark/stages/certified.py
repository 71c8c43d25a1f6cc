"""Each class's certified recall against the number of flips."""

from earmark.experiments.certified import recall
from earmark.experiments.runs import Run
from earmark.stages.glue.publishing import publish
from earmark.stages.job import Job, Outputs


def certified(job: Job) -> Outputs:
    return {"certified.tsv": publish(job, recall(job.results, Run.parse(job.wildcards["run"])))}
