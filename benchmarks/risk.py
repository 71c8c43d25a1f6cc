"""The risk page for street-vehicles, from an empty project, beside its trainings alone."""

import os
import sys
from pathlib import Path

from benchmarks.hardened import project
from benchmarks.measure import Row, run, seconds
from earmark import parallel

STOPWATCH = Path(__file__).parent / "training_stopwatch"


def rows(scratch: Path, data: Path):
    folder, watch = project(scratch / "risk", data, "street-vehicles"), scratch / "trainings"
    path = os.pathsep.join([str(STOPWATCH), os.environ.get("PYTHONPATH", "")])
    command = sys.executable, "-m", "earmark", "run", "results/risk.html"
    cost = run(folder, *command, PYTHONPATH=path, EARMARK_STOPWATCH=str(watch))
    trainings = list(map(float, watch.read_text().split()))
    alone = sum(trainings) / parallel.usable_cores()
    yield Row(
        "`risk.html` for street-vehicles",
        seconds(cost.wall),
        f"Its {len(trainings)} trainings alone, on as many cores",
        seconds(alone),
        f"{cost.wall / alone:.2f} times as long",
        "600 s; 1.15",
    )
