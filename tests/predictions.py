"""Results made from predictions that a test chooses, with no training."""

from earmark import files, tsv
from earmark.experiments import metrics
from earmark.experiments.results import Results
from earmark.settings import Settings


def made_up(truth, by_run, victim, target, group_size=1, synthetic=False, **sections):
    """`by_run` has, for each run, what each seed's model says of each test clip."""
    settings = Settings(
        dataset={"kind": "folders", "path": "clips", "synthetic": synthetic},
        attack={"victim": victim, "target": target, "rates": [0.01]},
        seeds=range(max(map(len, by_run.values()), default=1)),
        **sections,
    )
    clips = [
        {"id": f"{n}.wav", "label": label, "split": "test", "family": n // group_size}
        for n, label in enumerate(truth)
    ]
    made = dict.fromkeys(["dataset/manifest.tsv", "dataset/clips.tsv"], tsv.dump(clips))
    made["table1.tsv"] = tsv.dump([{"class": name} for name in sorted(set(truth))])
    for run, seeds in by_run.items():
        for seed, said in enumerate(seeds):
            scores = metrics.of_model(truth, said, sorted(set(truth)), victim, target)
            scores |= dict.fromkeys(("clips", "training_clips", "victim_clips"), 90)
            scores |= dict.fromkeys(("requested", "flipped"), 9 * run.poisoned)
            scores["predictions"] = {
                clip["id"]: each for clip, each in zip(clips, said, strict=True)
            }
            made[f"{run}/seed-{seed}/metrics.json"] = files.readable(scores)
    return Results(settings, made.__getitem__)
