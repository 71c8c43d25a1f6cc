"""Both models under each attack, and the classes that are most exposed."""

from earmark import files
from earmark.experiments import certified
from earmark.experiments.risk import Risk
from earmark.experiments.runs import Run
from earmark.stages.glue.publishing import publish, publish_attack
from earmark.stages.job import Job, Outputs

_SHOWN = "model", "attacker", "flipped", "accuracy%", "victim_recall±", "lift±"


def risk(job: Job) -> Outputs:
    found = Risk(job.results)
    return {
        "risk.tsv": publish_attack(job, found.table(), "Risk", _SHOWN),
        "exposed.tsv": publish(job, certified.exposure(job.results, Run(variant="hardened"))),
        "gain.json": files.readable({"version": 1, **found.gain(), **job.provenance()}),
    }
