"""One plot, from only the results that it shows."""

from earmark.experiments import examples
from earmark.report import plots
from earmark.stages.glue.reading import approved_data
from earmark.stages.job import Job, Outputs


def plot(job: Job) -> Outputs:
    name = job.wildcards["plot"]
    if name == "triggers":
        clips = examples.spectrograms(approved_data(job))
        return {"triggers.png": plots.spectrograms(clips, job.settings)}
    return {f"{name}.png": plots.draw(name, job.results)}
