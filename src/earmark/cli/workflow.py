"""`earmark init` and `run`"""

import os
import signal
import subprocess
from pathlib import Path
from typing import Annotated

import typer

from earmark import files
from earmark.errors import InputError, bullets
from earmark.project import Project


def init(
    data: Annotated[Path, typer.Argument(help="A folder of clips, or its annotation table.")],
    output: Annotated[Path, typer.Option("--output", "-o")] = Path("config/config.yaml"),
    force: Annotated[bool, typer.Option("--force", help="Replace an existing config.")] = False,
) -> None:
    """Look at a dataset, show its classes, and write a config for it."""
    from earmark.corpus import proposal

    if output.exists() and not force:
        raise InputError(f"{output} exists. Name another file with --output, or pass --force.")
    proposed = proposal.propose(Project.at(), data)
    total = proposed.counts.total()
    for label, count in proposed.counts.most_common():
        print(f"{count:>8,}  {count / total:6.1%}  {label}")
    print("\n".join(proposed.listing.notes), end="\n" * bool(proposed.listing.notes))
    files.write(output, proposed.text.encode())
    option = "" if output == Path("config/config.yaml") else f" --configfile {output}"
    print(f"Wrote {output}, with '{proposed.victim}' as victim and '{proposed.target}' as target.")
    if problems := proposed.listing.problems:
        raise InputError(f"Mend these before the first run:\n{bullets(problems)}")
    print(f"Check it, then: earmark run results/report.html{option}")


def run(context: typer.Context) -> None:
    """Run the workflow here. Arguments go to Snakemake, such as: results/report.html --cores 4

    All cores are used unless you say otherwise. `--profile slurm` names the packaged profile.
    """
    from earmark.stages.launch import WORKFLOW, snakemake_command

    arguments, project = [], Project.at()
    for argument in context.args:
        arguments += argument.split("=", 1) if argument.startswith("--profile=") else [argument]
    if "--profile" in arguments[:-1]:
        at = arguments.index("--profile") + 1
        if (
            arguments[at] in ("slurm", "workflow/profiles/slurm")
            and not Path(arguments[at]).exists()
        ):
            arguments[at] = str(WORKFLOW / "profiles" / "slurm")
    chosen = ("-c", "--cores", "-j", "--jobs", "--profile", "--executor", "-e")
    if not os.environ.get("SNAKEMAKE_PROFILE") and not any(a.startswith(chosen) for a in arguments):
        arguments = [f"--cores={files.usable_cores()}", *arguments]
    earlier = set(project.messages.glob("*.json"))
    with subprocess.Popen(snakemake_command(arguments)) as process:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # The terminal sends it to Snakemake too.
        signal.signal(signal.SIGTERM, lambda *_: process.terminate())
    # Snakemake exits 1 whatever went wrong, but here 1 means that an integrity check failed.
    fresh = set(project.messages.glob("*.json")) != earlier
    refused = fresh and any(each["status"] == 1 for each in project.read_messages())
    raise typer.Exit(0 if process.returncode == 0 else 1 if refused else 2)
