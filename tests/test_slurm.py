"""The shipped profile on a real one-node SLURM."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest
from harness import MODEL, REPO

from earmark import config, files
from earmark.project import Project
from earmark.stages.glue import sizing

pytestmark = pytest.mark.xdist_group("slurm")
PROFILE = "--profile", "slurm", "--slurm-init-seconds-before-status-checks=1", "--full-output"

# A model that waits in its second epoch for as long as the file `hold` exists.
WAITING = """
import os, time, torch

class Waiting(torch.nn.Linear):
    def forward(self, batch):
        log = open("logs/clean/seed-0/train.log").read()
        while "epoch 1 saved" in log and os.path.exists("hold"):
            open("waiting", "w").close()
            time.sleep(0.1)
        return super().forward(batch.flatten(1)[:, :128])

def make(classes, shape):
    return Waiting(128, classes)
"""


@pytest.fixture(scope="module")
def _cluster():
    folder = Path(tempfile.mkdtemp(prefix="slurm-"))  # short, as a socket's path must be
    script = REPO / "scripts/slurm"
    started = subprocess.run([script, "start", folder], capture_output=True, text=True)
    if started.returncode == 3:
        pytest.skip(started.stderr.strip())
    assert started.returncode == 0, started.stderr
    yield folder
    subprocess.run([script, "stop", folder], check=True)
    shutil.rmtree(folder)


@pytest.fixture
def slurm(_cluster, lab, monkeypatch):
    """Runs a SLURM command. It follows `lab`, which is built away from the cluster."""
    monkeypatch.setenv("SLURM_CONF", str(_cluster / "slurm.conf"))
    monkeypatch.setenv("PATH", str(_cluster / "bin"), prepend=os.pathsep)
    (lab.project.home / "keys/curator.key").unlink()
    return lambda *command: subprocess.check_output(command, text=True)


def submitted(slurm, printed):
    """What SLURM knows of the jobs that a run submitted, in order."""
    ids = ",".join(re.findall(r"submitted with SLURM jobid (\d+)", printed))
    listed = slurm("squeue", "-h", "--states=all", "--sort=i", f"-j{ids}", "-o%k %T %m %l")
    return [tuple(line.split()) for line in listed.splitlines()]


def test_a_sweep_gives_the_local_table_without_the_curators_secret(lab, slurm):
    local = (lab.root / "results/table2.tsv").read_bytes()
    for made in "results", "store/memo", "store/sha256", ".snakemake":
        shutil.rmtree(lab.root / made)
    (lab.root / "snakemake.py").write_text("raise SystemExit('imported from the project')")

    printed = lab.earmark("run", "results/table2.tsv", *PROFILE)

    assert (lab.root / "results/table2.tsv").read_bytes() == local
    assert not (lab.project.home / "keys/curator.key").exists()
    jobs = submitted(slurm, printed)
    rules = sorted(job[0].split("_")[1] for job in jobs)
    assert rules == ["commit", *["monitor"] * 2, *["train"] * 4]
    assert {job[1] for job in jobs} == {"COMPLETED"}


def test_a_cancelled_training_resumes_with_larger_requests(lab, slurm, tmp_path):
    (tmp_path / "waiting.py").write_text(WAITING)
    lab.configure({"model": {"factory": f"{tmp_path}/waiting.py:make"}, "train": {"epochs": 3}})
    undisturbed = lab.copy(tmp_path / "undisturbed")
    (lab.root / "hold").touch()
    command = [sys.executable, "-P", "-m", "earmark", "run", MODEL, *PROFILE]
    with (
        (tmp_path / "printed").open("w") as output,
        subprocess.Popen(command, cwd=lab.root, env=lab.environment, stderr=output) as run,
    ):
        while not (lab.root / "waiting").exists() and run.poll() is None:
            time.sleep(0.1)
        slurm("scancel", slurm("squeue", "-h", "-o%i").strip())
        while slurm("squeue", "-h", "--states=running,completing") and run.poll() is None:
            time.sleep(0.05)
        (lab.root / "hold").unlink()
    printed = (tmp_path / "printed").read_text()
    assert run.returncode == 0, printed

    first, second = (job[1:] for job in submitted(slurm, printed) if "train" in job[0])
    assert first == ("CANCELLED", "1503M", "10:00")
    assert second == ("COMPLETED", "3006M", "20:00")
    log = (lab.root / "logs/clean/seed-0/train.log").read_text()
    assert re.findall(r"epoch (\d) saved", log) == ["2", "3"]
    assert undisturbed.earmark("run", MODEL).trained == ["clean/seed-0"]
    assert (lab.root / MODEL).read_bytes() == (undisturbed.root / MODEL).read_bytes()


def test_a_changed_label_stops_the_run_and_is_shown(lab, slurm):
    clip = lab.first("Truck")
    lab.edit_row(clip, label="Car")
    printed = lab.earmark("run", MODEL, *PROFILE, status=1)
    last_words = printed[printed.rindex("✗ MERKLE ROOT MISMATCH — ABORT") :]
    assert "Truck → Car" in last_words and clip in last_words
    assert [job[0] for job in submitted(slurm, printed)] == ["rule_commit"]


def test_training_on_cuda_asks_for_a_gpu(lab, slurm):
    lab.configure({"train": {"device": "cuda"}})
    printed = lab.earmark("run", MODEL, *PROFILE, "--retries=0", status=2)  # This node has none.
    assert re.search(r"sbatch .*--comment rule_train.* --gpus=1", printed)


def test_requests_follow_the_data_and_the_attempt(tmp_path):
    project = Project.at(tmp_path)
    settings = config.resolve(project, {})
    needs = sizing.resources(project, settings, "training")

    def requests(values, attempt=1):
        files.write(project.results / "dataset/gate.json", files.compact({"values": values}))
        return needs["mem_mb"](None, attempt), needs["runtime"](None, attempt)

    small, large = requests(10**6), requests(10**8)
    assert small[0] < large[0] and small[1] < large[1]
    assert requests(10**8, attempt=3) == (4 * large[0], 4 * large[1])
    assert requests(10**12, attempt=3)[1] == 24 * 60
    assert "gpu" not in needs
