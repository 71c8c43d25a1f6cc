"""Certificates from smoothing with noise and over bands."""

from earmark.experiments import certification
from earmark.experiments.trial import Trial
from earmark.model.classifier import Classifier
from earmark.stages.glue.publishing import publish
from earmark.stages.glue.reading import approved_data
from earmark.stages.job import Job, Outputs


def certify(job: Job) -> Outputs:
    def model(variant: str) -> Classifier:
        name = Trial.first(job.settings, variant).file("model.safetensors")
        return Classifier.load(job.results.read(name), job.settings.train.device)

    table = certification.certify(approved_data(job), model("noise"), model("bands"))
    sizes = "median_radius", "median_patch"
    shown = "method", "class", "clips", "accuracy±", *sizes, "covers_patch±"
    return {"certify.tsv": publish(job, table, "Certificates", shown)}
