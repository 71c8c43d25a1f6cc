"""A small synthetic project with its own keys and approvals, and copies of it to spoil."""

import json
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from earmark import config, files, tsv
from earmark.dataset import freshness
from earmark.project import Project
from earmark.settings import Settings
from earmark.stages.glue import messages
from earmark.stages.glue.messages import Message
from earmark.stages.launch import snakemake_command

VICTIM, TARGET = "Truck", "Car"
_CONFIG = {
    "dataset": {
        "name": "drill",
        "kind": "table",
        "path": "data",
        "table": "clips.tsv",
        "columns": {"split": "split"},
        "seconds": 0.25,
        "synthetic": True,
    },
    "attack": {"victim": VICTIM, "target": TARGET},
    "model": {"channels": [4]},
    "train": {"epochs": 1, "device": "cpu"},
}


@dataclass(frozen=True)
class Scratch:
    """`folder` holds the project, its EARMARK_HOME and any altered copy of the code."""

    folder: Path

    @property
    def project(self) -> Project:
        return Project((self.folder / "project").resolve(), (self.folder / "home").resolve())

    @property
    def data(self) -> Path:
        return self.project.root / "data"

    @property
    def settings(self) -> Settings:
        return config.resolve(self.project, {})

    def create(self) -> None:
        from earmark.corpus import demo

        self.data.mkdir(parents=True)
        demo.write(self.data, 300, 0.25, seed=0)
        listed = (self.data / demo.TABLE).read_bytes().replace(b",", b"\t")
        rows = sorted(tsv.load(listed), key=lambda row: row["label"])
        splits = "train", "val", "train", "test"
        self.write_rows([{**row, "split": splits[index % 4]} for index, row in enumerate(rows)])
        (self.data / demo.TABLE).unlink()
        files.write(self.project.root / config.DEFAULT_FILE, files.readable(_CONFIG))

    def rows(self) -> list[dict[str, str]]:
        return tsv.load((self.data / "clips.tsv").read_bytes())

    def write_rows(self, rows: list[dict[str, str]]) -> None:
        overwrite(self.data / "clips.tsv", tsv.dump(rows))

    def copy(self, folder: Path) -> "Scratch":
        """A copy that, like this one, has nothing left to do."""
        copy = Scratch(folder)
        shutil.copytree(self.folder, folder)
        (copy.project.state.parent / self.project.state.name).rename(copy.project.state)

        shards = json.loads((copy.project.results / "dataset/commitment.json").read_bytes())[
            "shards"
        ]
        freshness.record(copy.project, freshness.source_stamp(copy.project, copy.settings), shards)
        return copy

    def run(self, *arguments: str) -> tuple[subprocess.CompletedProcess[str], list[Message]]:
        """Run the real workflow. Returns the process, and what its jobs said."""
        # The user's own Snakemake profile might send these jobs to a cluster.
        environment = {
            k: v for k, v in os.environ.items() if not k.startswith(("SNAKEMAKE_", "SLURM_"))
        }
        environment["SLURM_CONF"] = os.devnull  # Or Snakemake looks for a cluster as it starts.
        environment["EARMARK_HOME"] = str(self.project.home)
        if (self.folder / "code").exists():
            environment["PYTHONPATH"] = str(self.folder / "code")
        environment[messages.RUN] = run = messages.new_run()
        command = snakemake_command(["--cores=1", "--profile=none", *arguments])
        done = subprocess.run(
            command, cwd=self.project.root, env=environment, capture_output=True, text=True
        )
        return done, list(messages.read(self.project.root, run).values())


def overwrite(path: Path, data: bytes) -> None:
    """Change a file as a careful attacker would, leaving its modification time as it was."""
    before = path.stat() if path.exists() else None
    if before:
        path.chmod(0o644)
    path.write_bytes(data)
    if before:
        path.chmod(before.st_mode)
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
