"""Tiny projects in git, and the people who work on them, each with an EARMARK_HOME of their own."""

import io
import json
import os
import re
import subprocess
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from harness import REPO, Lab

from earmark import cli, tsv

CONFIG = {
    "dataset": {"name": "birds", "kind": "arrays", "path": "data", "table": "clips.tsv"}
    | {"columns": {"group": "site"}, "synthetic": True},
    "attack": {"victim": "owl", "target": "wren"},
    "seeds": [0],
    "model": {"channels": [4]},
    "train": {"epochs": 1, "device": "cpu"},
}
GATE = "results/dataset/gate.json"


@dataclass(frozen=True)
class Desk(Lab):
    """24 arrays of two classes from eight sites. The dataset is in git too."""

    def create(self):
        self.data.mkdir(parents=True)
        random, rows = np.random.default_rng(0), []
        for number in range(24):
            np.save(self.data / f"{number}.npy", random.normal(number % 2, 1, (8, 8)))
            label = ("owl", "wren")[number % 2]
            rows.append({"file": f"{number}.npy", "label": label, "site": f"s{number // 3}"})
        self.write_rows(rows)
        self.configure(CONFIG, fresh=True)
        self.project.prepare()
        self.git("init", "--initial-branch=main")
        return self

    def write_rows(self, rows):
        (self.data / "clips.tsv").write_bytes(tsv.dump(rows))

    def flip(self, number=0):
        name = f"{number}.npy"
        label = next(row["label"] for row in self.rows() if row["file"] == name)
        self.edit_row(name, label="wren" if label == "owl" else "owl")
        return name

    def do(self, *arguments, status=0):
        """The `earmark` command in this process, which is quicker than starting one."""
        printed = io.TextIOWrapper(io.BytesIO(), write_through=True)
        with (
            chdir(self.root),
            mock.patch.dict(os.environ, EARMARK_HOME=str(self.project.home)),
            mock.patch.object(sys, "argv", ["earmark", *map(str, arguments)]),
            redirect_stdout(printed),
            redirect_stderr(printed),
            pytest.raises(SystemExit) as ended,
        ):
            cli.main()
        code, text = ended.value.code, printed.buffer.getvalue().decode()
        assert status is None or code == status, text
        return text if status is not None else (code, text)

    def approvals(self):
        return json.loads(self.do("log", "--json"))

    def git(self, *arguments, check=True):
        who = "-c", "user.name=test", "-c", "user.email=test@example.org"
        done = subprocess.run(
            ["git", *who, *map(str, arguments)], cwd=self.root, capture_output=True, text=True
        )
        assert not check or done.returncode == 0, done.stderr
        return done.stdout

    def commit(self):
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--message=change")

    def clone(self, folder):
        """A clone of what is committed here, on a machine that has never seen it."""
        other = Desk(folder)
        self.git("clone", ".", other.root)
        return other

    def pull(self, other):
        other.commit()
        self.git("pull", "--no-rebase", other.root, "main")

    def key(self, role="curator"):
        """The path of this person's exported public key."""
        self.do("keys", "export", role, "-o", path := self.folder / f"{role}.pem")
        return path


def pull_request_check(base, branch, folder):
    """The manual's commands, on a fresh machine. Returns their status and output."""
    manual = (REPO / "docs/teams.md").read_text().partition("## Checking a pull request")[2]
    commands = re.search(r"```sh\n(.*?)```", manual, re.S)[1]
    branch.commit()
    runner = base.clone(folder)
    runner.git("pull", "--no-rebase", branch.root, "main")
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-ec", commands],
        cwd=runner.root,
        env=runner.environment | {"PATH": path, "TMPDIR": str(folder)},
        capture_output=True,
        text=True,
    )
    return done.returncode, done.stdout + done.stderr
