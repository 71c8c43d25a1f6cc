"""Real projects for tests: a folder with its own keys, run through Snakemake and the CLI."""

import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import preloaded

from earmark import config, files, tsv
from earmark.drills.scratch import Scratch

REPO = Path(__file__).parents[1]
MODEL = "results/clean/seed-0/model.safetensors"
POISONED = "results/flip/rate-0.01/seed-0/model.safetensors"
SMALL = {"seeds": [0, 1], "attack": {"rates": [0.01]}}


class Printed(str):
    """What a command printed. `trained` lists the models that it did not take from the memo."""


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
        before = self._training_logs()
        done = subprocess.run(
            [preloaded.python(), "-P", "-m", "earmark", *map(str, arguments)],
            cwd=self.root,
            env=self.environment,
            input=answer,
            capture_output=True,
            text=True,
        )
        printed = Printed(done.stdout + done.stderr)
        printed.trained = sorted(
            path.parent.relative_to(self.root / "logs").as_posix()
            for path, _ in self._training_logs() - before
            if "] trained on " in path.read_text()
        )
        assert done.returncode == status, printed[-6000:]
        assert "Traceback" not in printed, printed[-6000:]
        return done.stdout if stdout else printed

    @contextmanager
    def running(self, *arguments, python=None, **options):
        """`earmark run` in a process group of its own, which is killed on leaving.

        What it prints goes to the file `printed`, beside the project.
        """
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:  # A kill litters.
            group = {} if python else {"TEST_GROUP": "new"}
            with (self.folder / "printed").open("w") as output:
                process = subprocess.Popen(
                    [python or preloaded.python(), "-P", "-m", "earmark", "run", *arguments],
                    cwd=self.root,
                    env=self.environment | {"TMPDIR": scratch} | group,
                    stdout=output,
                    stderr=output,
                    process_group=0,
                    **options,
                )
            try:
                yield process
            finally:
                if process.poll() is None:
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()

    def _training_logs(self):
        return {(path, path.stat().st_mtime_ns) for path in self.root.glob("logs/**/train.log")}

    def rules_run(self):
        """The rules of the last run that had anything to do."""
        log = (self.root / "logs/snakemake.log").read_text()
        return set(re.findall(r"(?m)^(?:local)?(?:rule|checkpoint) (\w+):", log))

    def edit_code(self, name, old, new):
        """Give this project a copy of Earmark, in which one file is edited."""
        package = self.folder / "code" / "earmark"
        if not package.exists():
            shutil.copytree(files.PACKAGE, package)
            shutil.copytree(REPO / "workflow", package / "workflow")
        text = (package / name).read_text()
        assert old in text
        (package / name).write_text(text.replace(old, new, 1))

    def table(self, name):
        return tsv.load((self.root / name).read_bytes())

    def json(self, name):
        return json.loads((self.root / name).read_bytes())

    def first(self, label, split="train"):
        return next(r["file"] for r in self.rows() if (r["label"], r["split"]) == (label, split))

    def edit_row(self, name, **cells):
        self.write_rows([row | cells if row["file"] == name else row for row in self.rows()])
