"""Both models under every attacker, on real audio and through the workflow."""

import sys
from pathlib import Path

from benchmarks.measure import run
from earmark import config, files
from earmark.attacks.choices import CHOICES
from earmark.experiments import certified
from earmark.experiments.results import Results
from earmark.experiments.runs import Run
from earmark.experiments.scores import Scores
from earmark.experiments.trial import Trial
from earmark.project import Project

SHARE = 0.26
CORPORA = {  # how each is read, with its victim and target
    "street-vehicles": (
        {"kind": "table", "table": "clips.csv", "columns": {"group": "recordist"}, "seconds": 2},
        ("bus", "car"),
    ),
    "spoken-digits": (
        {"kind": "folders", "pattern": "{label}_{group}_{take}.flac", "seconds": 1},
        ("9", "3"),
    ),
    "esc10": (
        {
            "kind": "folders",
            "pattern": "{number} - {label}/{fold}-{group}-{take}.ogg",
            "seconds": 5,
        },
        ("Dog bark", "Rooster"),
    ),
}


def project(scratch: Path, data: Path, name: str) -> Path:
    """A project for one of the corpora: five folds, and channels 8-16-32-64."""
    dataset, (victim, target) = CORPORA[name]
    values = {
        "dataset": {"name": name, "path": str(data / name), **dataset},
        "attack": {"victim": victim, "target": target},
        "evaluation": {"folds": 5},
        "model": {"channels": [8, 16, 32, 64]},
    }
    files.write(scratch / name / config.DEFAULT_FILE, files.readable(values))
    return scratch / name


def table(scratch: Path, data: Path, names=CORPORA, options=()):
    """The lines of a Markdown table for each corpus."""
    for name in names:
        folder = project(scratch, data, name)
        settings = config.for_command(Project.at(folder), [folder / config.DEFAULT_FILE])
        attacks = [Run(), *(Run(attacker, "share", SHARE) for attacker in CHOICES)]
        pairs = [(each, each.as_variant("hardened")) for each in attacks]
        trials = (trial for pair in pairs for each in pair for trial in Trial.of(each, settings))
        targets = (f"results/{trial.file('metrics.json')}" for trial in trials)
        run(folder, sys.executable, "-m", "earmark", "run", *targets, *options)
        results = Results(settings, lambda file, at=folder: (at / "results" / file).read_bytes())
        scores, victim = Scores(results), settings.attack.victim
        yield f"\n{name}, {victim} → {settings.attack.target}: recall, precision, accuracy"
        yield "| Attacker | Network | Hardened |\n|---|---|---|"
        for pair in pairs:
            cells = (_cell(scores, each, victim) for each in pair)
            yield f"| {pair[0].attack} | {' | '.join(cells)} |"
        exposed = certified.exposure(results, pairs[0][1]).filter(victim=victim)
        yield f"Median certificate of a recognised victim clip: {exposed['median_flips'].item()}"


def _cell(scores, run, victim):
    recall, precision = scores.recall(run, victim).times(100), scores.precision(run)
    said = f"{precision.mean:.0%}" if precision else "–"
    return "{:.1f}% [{:.0f}, {:.0f}], ".format(*recall) + f"{said}, {scores.accuracy(run).mean:.1%}"
