"""Each use of Snakemake's private `workflow` object, against the pinned Snakemake."""

import json
import os
import subprocess
import time

import preloaded
import pytest
from harness import MODEL

from earmark.drills import attacks

SPY = """
import json
from earmark.stages.glue import internals

def look(wildcards):
    seen = {
        name: str(getattr(internals, name)(workflow))
        for name in (
            "config_sources", "uses_conda", "local_cores",
            "plans_jobs", "runs_jobs", "runs_many_here"
        )
    }
    if internals.runs_jobs(workflow):
        internals.drop_rate_limit(workflow)
    Path("seen.json").write_text(json.dumps(seen | WHILE_READING))
    return []

def limited(wildcards, output):
    return workflow.scheduler is not None and workflow.scheduler.job_rate_limiter is not None

WHILE_READING = {name: str(getattr(internals, name)(workflow)) for name in ("prefix", "is_module")}

rule spy:
    input: look
    output: "done"
    params: limited
    shell: "echo {params} > {output}"
"""


def spied(folder, *arguments):
    (folder / "spy.smk").write_text(SPY)
    (folder / "a.yaml").write_text("a: 1")
    (folder / "host.smk").write_text(
        'module m:\n    snakefile: "spy.smk"\n    prefix: "inner"\nuse rule * from m'
    )
    command = [preloaded.python(), "-P", "-m", "snakemake", "--snakefile=spy.smk", *arguments]
    subprocess.run(command, cwd=folder, capture_output=True)
    return json.loads((folder / "seen.json").read_text())


@pytest.mark.parametrize(
    ("arguments", "name", "value"),
    [
        (["-c3"], "local_cores", "3"),
        (["-c1"], "runs_jobs", "True"),
        (["-n"], "runs_jobs", "False"),
        (["--dag"], "runs_jobs", "False"),
        (["-c1"], "runs_many_here", "True"),
        (["-c1", "--sdm=env-modules"], "runs_many_here", "False"),
        (["-n"], "plans_jobs", "True"),
        (["-n"], "is_module", "False"),
        (["-n", "--snakefile=host.smk"], "is_module", "True"),
        (["-c1", "--mode=subprocess"], "plans_jobs", "False"),
        (["-n"], "uses_conda", "False"),
        (["-n", "--sdm=conda"], "uses_conda", "True"),
        (["-n", "--snakefile=host.smk"], "prefix", "inner"),
        (
            ["-n", "--configfile", "a.yaml", "--config", "bb=2"],
            "config_sources",
            "yaml')], {'bb': 2})",
        ),
    ],
)
def test_what_is_read_from_the_workflow(tmp_path, arguments, name, value):
    assert spied(tmp_path, *arguments)[name].endswith(value)


@pytest.mark.parametrize(("limit", "kept"), [("100/1s", "False"), ("2/1s", "True")])
def test_only_a_rate_limit_that_never_binds_is_dropped(tmp_path, limit, kept):
    spied(tmp_path, "-c1", f"--max-jobs-per-timespan={limit}")
    assert (tmp_path / "done").read_text().strip() == kept


def test_a_run_leaves_a_live_hosts_lock_and_a_users_logs_alone(lab):
    (lab.root / "host.smk").write_text(
        'rule wait:\n    output: "host.txt"\n'
        '    shell: "touch started; while [ ! -e stop ]; do sleep 0.1; done; touch {output}"'
    )
    (mine := lab.root / "logs/messages/mine.json").parent.mkdir()
    mine.write_text("not JSON")
    command = [preloaded.python(), "-P", "-m", "snakemake", "-c1", "-s", "host.smk", "--quiet=all"]
    with subprocess.Popen(command, cwd=lab.root) as host:
        try:
            while not (lab.root / "started").exists() and host.poll() is None:
                time.sleep(0.05)
            locks = set(lab.root.glob(".snakemake/locks/*"))
            lab.earmark("run", "results/clean/summary.tsv")
            assert set(lab.root.glob(".snakemake/locks/*")) == locks != set()
        finally:
            (lab.root / "stop").touch()
    assert host.returncode == 0 and mine.read_text() == "not JSON"


def test_no_date_or_missing_record_hides_a_change_from_snakemake(lab):
    attacks.relabel(lab)
    for path in [*lab.root.glob(".snakemake/metadata/*"), *lab.root.glob("results/dataset/*")]:
        path.unlink()
    for path in lab.project.results.rglob("*"):
        os.utime(path, (time.time() + 1e6,) * 2)
    assert "1 label Truck → Car" in lab.earmark("run", MODEL, "--rerun-triggers=mtime", status=1)
