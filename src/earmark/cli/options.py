"""What the commands share."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from earmark import files
from earmark.errors import InputError
from earmark.project import Project
from earmark.trust.ledger import Ledger

if TYPE_CHECKING:
    from earmark.settings import Settings

ConfigFiles = Annotated[
    list[Path] | None,
    typer.Option("--configfile", help="The config. By default, that of the last run here."),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Output = Annotated[Path | None, typer.Option("--output", "-o", help="Write to this file.")]
CuratorKey = Annotated[Path | None, typer.Option(help="The curator's public key, as PEM.")]
AllowPoisoned = Annotated[
    bool, typer.Option("--allow-poisoned", help="Accept a model from a declared attack.")
]


def settings_of(project: Project, configfiles: list[Path] | None) -> "Settings":
    from earmark import config

    return config.for_command(project, configfiles or [])


def ledger_of(project: Project) -> Ledger:
    """For commands that need no config, but make no sense outside a project."""
    ledger = Ledger(project)
    if not ledger.approvals and not ledger.approved_elsewhere():
        raise InputError(f"{project.root} has no approvals. Run this in the project's folder.")
    return ledger


def show(as_json: bool, facts: Any, lines: list[str]) -> None:
    print(files.readable(facts).decode().rstrip() if as_json else "\n".join(lines))


def deliver(data: bytes, output: Path | None) -> None:
    if output is None or str(output) == "-":
        sys.stdout.buffer.write(data)
    else:
        files.write(output, data)
        print(f"Wrote {output}", file=sys.stderr)
