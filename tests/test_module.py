"""The workflow as Snakemake's catalog wants it: free of lints, and usable as a module."""

import subprocess

import preloaded
import pytest
from harness import MODEL, REPO

from earmark import config, files

HOST = """
from earmark.stages.launch import WORKFLOW

configfile: "host.json"

module earmark:
    snakefile: str(WORKFLOW / "Snakefile")
    config: config["earmark"]
    {prefix}

use rule * from earmark as earmark_*

rule all:
    default_target: True
    input: {model!r}
    output: "shipped.safetensors"
    shell: "cp {{input}} {{output}}"
"""


def snakemake(lab, folder, *arguments, status=0):
    command = [preloaded.python(), "-P", "-m", "snakemake", "--cores=1", *arguments]
    done = subprocess.run(command, cwd=folder, env=lab.environment, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.mark.parametrize("snakefile", ["Snakefile", "workflow/Snakefile"])
def test_lint_passes(lab, snakefile):
    assert "good condition" in snakemake(lab, lab.root, "--lint", f"--snakefile={REPO / snakefile}")


@pytest.mark.parametrize("prefix", ["", "project/"])
def test_another_workflow_uses_it_as_a_module(lab, prefix):
    host, model = lab.folder if prefix else lab.root, (lab.root / MODEL).read_bytes()
    own = lab.root / config.DEFAULT_FILE
    files.write(host / "host.json", files.readable({"earmark": config.read([own])}))
    own.unlink()
    (lab.root / MODEL).unlink()
    line = f"prefix: {prefix.rstrip('/')!r}" if prefix else ""
    source = HOST.format(prefix=line, model=prefix + MODEL)
    (host / "Snakefile").write_text(source)

    assert "earmark_train" in snakemake(lab, host)
    assert (host / "shipped.safetensors").read_bytes() == model
    assert "Nothing to be done" in snakemake(lab, host)
    lab.earmark("verify", MODEL)
    planned = snakemake(lab, host, "--dry-run", f"{prefix}results/threshold.tsv")
    assert "checkpoint earmark_threshold_start" in planned

    lab.edit_row(lab.first("Truck"), label="Car")
    printed = snakemake(lab, host, status=1)
    assert "✗ MERKLE ROOT MISMATCH — ABORT" in printed and "Truck → Car" in printed
