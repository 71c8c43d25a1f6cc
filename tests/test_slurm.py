"""The shipped profile on a real SLURM of two nodes, each in a network namespace of its own."""

import asyncio
import logging
import os
import re
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
import snakemake_executor_plugin_slurm as executor
from harness import MODEL, POISONED, REPO

from earmark.stages.glue import cluster

pytestmark = pytest.mark.xdist_group("slurm")
SCRIPT = REPO / "scripts/slurm"
PROFILE = "--profile", "slurm", "--profile", "site", "--full-output"

# The manual's site profile, and only half a second between the executor's looks at the queue.
SITE = """
__use_yte__: true
__definitions__:
  - import asyncio, snakemake_executor_plugin_slurm as plugin
  - "plugin.Executor.sleep = lambda _, sleep=asyncio.sleep: sleep(0.5)"
default-resources:
  slurm_partition: main
  gpu_partition: gpu
"""

# A model whose first attempt on a node waits for ever in its second epoch.
WAITING = """
import os, socket, sys, time, torch

class Waiting(torch.nn.Linear):
    def forward(self, batch):
        if os.path.exists("hold") and "epoch 1 saved" in open(sys.argv[-1]).read():
            open(f"waiting-on-{socket.gethostname()}", "w").close()
            time.sleep(600)
        return super().forward(batch.flatten(1)[:, :128])

def make(classes, shape):
    return Waiting(128, classes)
"""


@pytest.fixture(scope="module")
def nodes():
    """The cluster's folder."""
    with tempfile.TemporaryDirectory(prefix="slurm-") as folder:  # short, as a socket's must be
        started = subprocess.run([SCRIPT, "start", folder], capture_output=True, text=True)
        if started.returncode == 3:
            pytest.skip(started.stderr.strip())
        assert started.returncode == 0, started.stderr
        yield Path(folder)
        subprocess.run([SCRIPT, "stop", folder], check=True)


@pytest.fixture
def slurm(nodes, lab, monkeypatch):
    """Runs a SLURM command. It follows `lab`, which is built away from the cluster."""
    monkeypatch.setenv("PATH", str(nodes / "bin"), prepend=os.pathsep)
    (lab.project.home / "keys/curator.key").unlink()
    (lab.root / "site").mkdir()
    (lab.root / "site/config.yaml").write_text(SITE)
    return lambda *command: subprocess.check_output(command, text=True)


def submitted(slurm, printed, fields="%T"):
    """The rule of each job that a run submitted, in order, and what SLURM knows of it."""
    ids = ",".join(re.findall(r"submitted with SLURM jobid (\d+)", printed))
    listed = slurm("squeue", "-h", "--states=all", "--sort=i", f"-j{ids}", f"-o%k {fields}")
    return re.findall(r"(?m)^rule_([a-z]+)\S* (.*)", listed)


def test_a_changed_label_stops_the_run_at_once_and_is_shown(lab, slurm):
    clip = lab.first("Truck")
    lab.edit_row(clip, label="Car")
    printed = lab.earmark("run", MODEL, *PROFILE, status=1)
    last_words = printed[printed.rindex("✗ MERKLE ROOT MISMATCH — ABORT") :]
    assert "Truck → Car" in last_words and clip in last_words
    assert submitted(slurm, printed) == [("commit", "COMPLETED")]
    assert printed.count("localrule gate:") == 1


def test_a_home_that_nodes_lack_is_named_not_retried_and_empties_the_queue(lab, slurm, nodes):
    (lab.folder / "home").symlink_to(shutil.move(lab.folder / "home", nodes / "local"))
    for name in POISONED, "results/clean/monitors.tsv":
        (lab.root / name).unlink()
    held = "--set-resources", "monitor:slurm_extra=--hold"

    printed = lab.earmark("run", POISONED, "results/clean/monitors.tsv", *PROFILE, *held, status=2)

    assert re.search(rf"n[12] does not share {nodes}/local/home", printed.splitlines()[-1])
    assert sorted(submitted(slurm, printed)) == [("monitor", "CANCELLED"), ("train", "FAILED")]


def test_a_preempted_job_and_a_lost_node_change_no_result(lab, slurm, nodes, tmp_path):
    (tmp_path / "waiting.py").write_text(WAITING)
    model = {"factory": f"{tmp_path}/waiting.py:make"}
    lab.configure({"model": model, "train": {"epochs": 3, "device": "auto"}, "seeds": [0]})
    undisturbed = lab.copy(tmp_path / "undisturbed")
    (lab.root / "snakemake.py").write_text("raise SystemExit('imported from the project')")
    (lab.root / "hold").touch()
    output = lab.folder / "printed"

    def wait_until(condition):
        deadline = time.monotonic() + 300
        while not condition():
            assert run.poll() is None and time.monotonic() < deadline, output.read_text()
            time.sleep(0.2)

    with lab.running("results/table2.tsv", *PROFILE) as run:
        wait_until(lambda: len(list(lab.root.glob("waiting-on-n[12]"))) == 2)
        (lab.root / "hold").unlink()
        lost = slurm("squeue", "-h", "--nodelist=n2", "-o%i").strip()
        slurm(SCRIPT, "lose", nodes, "n2")
        slurm("sbatch", "-purgent", "--exclusive", "--output=/dev/null", "--wrap=true")
        wait_until(lambda: slurm("squeue", "-h", f"-j{lost}", "-o%T").strip() == "PENDING")
        slurm("scontrol", "update", f"JobId={lost}", "StartTime=now")  # SLURM would wait 2 minutes.
        assert run.wait(300) == 0, output.read_text()

    jobs = submitted(slurm, output.read_text(), "%T %P %m %l %N")
    assert sorted(facts for rule, facts in jobs if rule == "train") == [
        "COMPLETED gpu 1503M 10:00 n1",  # SLURM itself starts the lost node's job again.
        "COMPLETED gpu 3006M 20:00 n1",
        "PREEMPTED gpu 1503M 10:00 n1",
    ]
    assert [facts.split()[1] for rule, facts in jobs if rule == "monitor"] == ["main"] * 2
    for trial in "clean", "flip/rate-0.01":
        log = (lab.root / f"logs/{trial}/seed-0/train.log").read_text()
        assert re.findall(r"epoch (\d) saved", log) == ["2", "3"]
    assert len(undisturbed.earmark("run", "results/table2.tsv").trained) == 2
    for name in MODEL, POISONED, "results/table2.tsv":
        assert (lab.root / name).read_bytes() == (undisturbed.root / name).read_bytes()
    assert not (lab.project.home / "keys/curator.key").exists()


def test_accountings_words_for_a_job_are_held_against_the_queue(tmp_path, monkeypatch):
    """Accounting needs a database, so `sacct` and `squeue` are stand-ins here."""
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setattr(executor, "query_job_status", executor.query_job_status)
    cluster.notice_every_end()

    def states(**scripts):
        for tool, script in scripts.items():
            (tmp_path / tool).write_text(f"#!/bin/sh\n{script}")
            (tmp_path / tool).chmod(0o755)
        asked = executor.query_job_status(executor.query_job_status_sacct("a"), logging.getLogger())
        return [state for _, state in sorted(asyncio.run(asked)[0].items())]

    sacct = r"printf '1|CANCELLED by 1000\n2|PREEMPTED\n3|PREEMPTED\n4|NODE_FAIL\n'"
    squeue = r"printf '2|PREEMPTED\n3|PENDING\n4|RUNNING\n'"
    assert states(sacct=sacct, squeue=squeue) == ["CANCELLED", "CANCELLED", "PENDING", "RUNNING"]
    assert states(squeue="exit 1") == ["CANCELLED", "PENDING", "PENDING", "PENDING"]
    assert states(sacct="true", squeue="echo '4|RUNNING'") == [*["FAILED"] * 3, "RUNNING"]
