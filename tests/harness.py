"""Real projects for tests: a folder with its own keys, run through Snakemake and the CLI."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from earmark import config, files, tsv
from earmark.drills.scratch import Scratch

REPO = Path(__file__).parents[1]
MODEL = "results/clean/seed-0/model.safetensors"
POISONED = "results/flip/rate-0.01/seed-0/model.safetensors"
SMALL = {"seeds": [0, 1], "attack": {"rates": [0.01]}}


@dataclass(frozen=True)
class Lab(Scratch):
    """The drills' scratch project: 300 synthetic clips in data/, listed in data/clips.tsv."""

    @property
    def root(self):
        return self.project.root

    @property
    def environment(self):
        code = self.folder / "code"
        altered = {"PYTHONPATH": str(code)} if code.exists() else {}
        return {**os.environ, "EARMARK_HOME": str(self.project.home), **altered}

    def copy(self, folder):
        return Lab(super().copy(folder).folder)

    def configure(self, values, fresh=False):
        path = self.root / config.DEFAULT_FILE
        files.write(
            path, files.readable(config.merge({} if fresh else config.read([path]), values))
        )

    def earmark(self, *arguments, status=0, answer="", stdout=False):
        """Run a command, check its exit status, and return all that it printed."""
        self.root.mkdir(parents=True, exist_ok=True)
        done = subprocess.run(
            [sys.executable, "-P", "-m", "earmark", *map(str, arguments)],
            cwd=self.root,
            env=self.environment,
            input=answer,
            capture_output=True,
            text=True,
        )
        printed = done.stdout + done.stderr
        assert done.returncode == status, printed[-6000:]
        assert "Traceback" not in printed, printed[-6000:]
        return done.stdout if stdout else printed

    def table(self, name):
        return tsv.load((self.root / name).read_bytes())

    def json(self, name):
        return json.loads((self.root / name).read_bytes())

    def first(self, label, split="train"):
        return next(r["file"] for r in self.rows() if (r["label"], r["split"]) == (label, split))

    def edit_row(self, name, **cells):
        self.write_rows([row | cells if row["file"] == name else row for row in self.rows()])


def trainings(printed):
    """The models that a run really trained, as opposed to taking them from the store."""
    lines = (line for line in printed.splitlines() if "] trained on " in line)
    return sorted(line.partition("[train ")[2].partition("]")[0] for line in lines)
