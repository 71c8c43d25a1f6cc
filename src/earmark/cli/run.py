"""`earmark run`"""

import errno
import json
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import typer

from earmark import parallel
from earmark.project import Project

_SLURM = "slurm", "workflow/profiles/slurm"


def _for_snakemake(given: Sequence[str], workflow: Path) -> tuple[list[str], Project]:
    """The arguments as Snakemake needs them, and the project that they name."""
    from earmark import config

    files_options, values_options = ("--configfile", "--configfiles"), ("--config", "-C")
    joined = "--profile=", "--directory=", "--configfile="
    words = (
        w for each in given for w in (each.split("=", 1) if each.startswith(joined) else [each])
    )
    targets, rest, option, folder = [], [], "", "."
    for word in words:
        if word == "--full-output":
            word = "--logger-earmark-full"
        elif word.startswith("-"):
            option = word
        elif (option in files_options and word.startswith("results/")) or (
            option in values_options and "=" not in word
        ):
            targets.append(word)  # Left here, it would be taken for one of the option's values.
            continue
        elif option in values_options:
            word = _nested(word)
        elif option in files_options:
            config.read([word])  # Snakemake meets a missing file with a traceback.
        elif option in ("--directory", "-d"):
            folder, option = word, ""
        elif option == "--profile" and word in _SLURM and not Path(word).exists():
            word = str(workflow / "profiles" / "slurm")
        rest.append(word)
    chosen = ("-c", "--cores", "-j", "--jobs", "--profile", "--executor", "-e")
    if not os.environ.get("SNAKEMAKE_PROFILE") and not any(w.startswith(chosen) for w in rest):
        rest.insert(0, f"--cores={parallel.usable_cores()}")
    if not Path("profiles/default").exists():  # The command has all that the packaged one sets.
        rest.insert(0, "--workflow-profile=none")
    return [*targets, *rest], Project.at(folder)


def _nested(assignment: str) -> str:
    """`train.epochs=2`, as the manual names settings, in Snakemake's form `train={epochs: 2}`."""
    name, value = assignment.split("=", 1)
    first, *inner = name.split(".")
    if inner and not value.startswith(("[", "{", "'", '"')):
        value = json.dumps(value)
    return f"{first}={''.join(f'{{{key}: ' for key in inner)}{value}{'}' * len(inner)}"


def _require_room(folder: Path) -> None:
    """Snakemake meets a full disk with tracebacks. Some file systems give no size at all."""
    if folder.exists() and (disk := shutil.disk_usage(folder)).total and disk.free < 2**17:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(folder))


def run() -> None:
    """Run the workflow here. Arguments go to Snakemake, such as: results/risk.html --cores 4

    All cores are used unless you say otherwise. `--profile slurm` names the packaged profile, and
    `--full-output` shows all that Snakemake has to say.
    """
    from earmark.stages.glue import messages
    from earmark.stages.launch import WORKFLOW, snakemake_command

    arguments, project = _for_snakemake(sys.argv[2:], WORKFLOW)  # Typer would drop a `--`.
    _require_room(project.root)
    environment = {**os.environ, messages.RUN: messages.new_run()}
    with subprocess.Popen(snakemake_command(arguments), env=environment) as process:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # The terminal sends it to Snakemake too.
        signal.signal(signal.SIGTERM, lambda *_: process.terminate())
    if process.returncode == 0:
        return
    # Snakemake exits 1 whatever went wrong, but here 1 means that an integrity check failed.
    said = messages.read(project.root, environment[messages.RUN]).values()
    if any(each.status == 1 for each in said):
        raise typer.Exit(1)
    if not any(each.status for each in said):
        _require_room(project.root)
    raise typer.Exit(2)
