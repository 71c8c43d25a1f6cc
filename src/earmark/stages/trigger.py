"""The attack's success on victim test clips that carry a trigger."""

from earmark import files
from earmark.attacks.catalog import TRIGGERS
from earmark.experiments import metrics
from earmark.experiments.scoring import Scorer
from earmark.stages.glue.reading import approved_data
from earmark.stages.job import Job, Outputs


def trigger(job: Job) -> Outputs:
    name, model = job.wildcards["trigger"], job.trial_input("model.safetensors").data
    scorer = Scorer(job.trial, approved_data(job), model, job.trial.embeddings(job.results))
    predicted = scorer.triggered_predictions(TRIGGERS[name])
    share = metrics.share(
        list(predicted.values()).count(job.settings.attack.target), len(predicted)
    )
    record = {"version": 1, "triggered_asr": share, **job.provenance(), "predictions": predicted}
    return {f"triggered-{name}.json": files.readable(record)}
