"""The fewest flips that have an effect."""

from earmark.experiments.threshold import thresholds
from earmark.report import answers
from earmark.stages.glue.publishing import publish_attack
from earmark.stages.job import Job, Outputs


def threshold(job: Job) -> Outputs:
    table = thresholds(job.results)
    shown = "criterion", "flips", "under_limit_up_to", "not_known", "asr±", "lift±", "trainings"
    published = publish_attack(job, table, "Fewest flips", shown)
    job.notices += [
        "How many wrong labels would hurt?",
        *answers.harm(table.row(0, named=True), job.settings),
    ]
    return {"threshold.tsv": published}
