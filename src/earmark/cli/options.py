"""What the commands share."""

import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from earmark import files
from earmark.errors import InputError, counted
from earmark.project import Project
from earmark.trust.entries import Approval, Entry
from earmark.trust.ledger import Ledger

if TYPE_CHECKING:
    from earmark.settings import Settings

ConfigFiles = Annotated[
    list[Path] | None,
    typer.Option("--configfile", help="The config. By default, that of the last run here."),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")]
Output = Annotated[Path | None, typer.Option("--output", "-o", help="Write to this file.")]
CuratorKey = Annotated[Path | None, typer.Option(help="A curator's public key, as PEM.")]
CuratorKeys = Annotated[
    list[Path] | None,
    typer.Option("--key", metavar="PEM", help="A curator's public key. Give one for each curator."),
]
Quorum = Annotated[
    int | None,
    typer.Option(metavar="N", help="How many of those curators must have signed. By default, all."),
]
AllowPoisoned = Annotated[
    bool, typer.Option("--allow-poisoned", help="Accept a model from an attack or an experiment.")
]


def configured(configfiles: list[Path] | None) -> tuple[Project, "Settings"]:
    """The project in this folder, and the settings in these files or of its last run."""
    from earmark import config

    project = Project.at()
    settings = config.for_command(project, configfiles or [])
    return project.holding(settings.dataset), settings


def project_here() -> Project:
    """For commands that need no config: the project here, or its demo if that ran last."""
    project = Project.at()
    if last := project.recall("last-run", dataset=str):
        if "demo" in last:
            return replace(project, demo=bool(last["demo"]))
    elif project.pin.exists():
        return project
    with suppress(InputError):
        return configured(None)[0]
    return project


def ledger_here() -> Ledger:
    """The approvals of `project_here`, for commands that make no sense without any."""
    ledger = Ledger(project_here())
    if not ledger.pin and not ledger.why_not_new():
        raise InputError(
            f"{ledger.project.root} has no approvals. Run this in the project's folder."
        )
    if not ledger.pin:
        ledger.in_force("")  # That raises, and says what became of them.
    return ledger


def numbered(ledger: Ledger, index: int) -> Approval:
    """The approval with this number in the log."""
    for approval in ledger.approvals:
        if approval.index == index:
            return approval
    raise InputError(f"There is no approval {index}. `earmark log` lists them.")


def describe(approval: Approval) -> dict[str, Any]:
    """An approval as JSON output gives it. `key` is the first of `keys`."""
    names = "index", "time", "dataset", "size", "root", "reason", "covers_groups"
    keys = {"key": approval.signers[0], "keys": list(approval.signers)}
    return {name: getattr(approval, name) for name in names} | keys


def signer_names(entry: Entry) -> list[str]:
    """The curators who have signed the entry, by the names that they had then."""
    return entry.before.names(entry.signers) + [
        name for name in entry.after.names(entry.signers) if name not in entry.before.by_name
    ]


def still_needed(entry: Entry) -> str:
    """Who has signed a pending entry, who else could, and how."""
    others = {*entry.before.by_name, *entry.after.by_name} - set(signer_names(entry))
    how = (
        "earmark approve"
        if entry.kind == "approval"
        else f"earmark log sign {entry.envelope.id[:12]}"
    )
    if not entry.lacking:
        return f"signed by {', '.join(signer_names(entry))}, which is enough; finish it with: {how}"
    needed = f"{counted(entry.lacking, 'more signature')} from {', '.join(sorted(others))}"
    return f"signed by {', '.join(signer_names(entry))}; it needs {needed}, who can run: {how}"


def unannounced(ledger: Ledger) -> list[str]:
    """A warning for each key that only this machine knows to be revoked."""
    return [
        f"Key {keyid[:16]} is revoked on this machine only. Others trust it until the log says so: "
        "a curator proposes that with `earmark keys announce`."
        for keyid in sorted(ledger.unannounced())
    ]


def announce(ledger: Ledger, entry: Entry) -> None:
    """Say what became of an entry that was just signed, and what to commit."""
    if entry.lacking:
        print(f"Pending, and not in force: {entry.describe()}\nIt is {still_needed(entry)}")
    elif entry.kind == "approval":
        print(f"Approved as approval {entry.approval.index}. Run the workflow to use it.")
    else:
        print(f"In the log: {entry.describe()}.")
    while ledger.lapsed:
        print(f"Lapsed, so propose it again if it is wanted: {ledger.lapsed.pop().describe()}")
    if not entry.lacking:
        for line in unannounced(ledger):
            print(line)
    if not ledger.project.demo:
        print("Commit approvals/." if entry.lacking else "Commit config/pin.json and approvals/.")


def agreed(question: str, yes: bool) -> bool:
    """Whether the user answers yes, or has done so beforehand."""
    try:
        return yes or input(f"{question} [y/N] ").strip().lower() in ("y", "yes")
    except EOFError:
        raise InputError("No answer, so nothing was done. In a script, pass --yes.") from None


def show(as_json: bool, facts: Any, lines: list[str]) -> None:
    """Print `facts` as JSON, or else `lines`."""
    print(files.readable(facts).decode().rstrip() if as_json else "\n".join(lines))


def deliver(data: bytes, output: Path | None) -> None:
    """Write to the file, or to standard output if there is none."""
    if output is None or str(output) == "-":
        sys.stdout.buffer.write(data)
    else:
        files.write(output, data)
        print(f"Wrote {output}", file=sys.stderr)
