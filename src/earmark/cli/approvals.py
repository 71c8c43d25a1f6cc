"""`earmark diff`, `approve`, `repair` and `log`"""

import re
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from earmark import files, parallel
from earmark.cli.options import ConfigFiles, CuratorKey, Json, Output, deliver, settings_of, show
from earmark.errors import InputError, bullets
from earmark.project import Project
from earmark.trust import manifest
from earmark.trust.diff import compare
from earmark.trust.keys import read_pem
from earmark.trust.ledger import Ledger
from earmark.trust.log import Approval

if TYPE_CHECKING:
    from earmark.dataset.ingest import Ingested
    from earmark.settings import Settings

log_app = typer.Typer(invoke_without_command=True)
Index = Annotated[int | None, typer.Argument(help="An approval's number in `earmark log`.")]
Everything = Annotated[bool, typer.Option("--all", help="List every id.")]


def describe(approval: Approval) -> dict[str, Any]:
    names = "index", "time", "dataset", "size", "root", "reason"
    return {name: getattr(approval, name) for name in names} | {"key": approval.envelope.keyid}


def _numbered(ledger: Ledger, index: int) -> Approval:
    for approval in ledger.approvals:
        if approval.index == index:
            return approval
    raise InputError(f"There is no approval {index}. `earmark log` lists them.")


def _data_now(ledger: Ledger, settings: "Settings", write: bool) -> "Ingested":
    from earmark.dataset.policy import data_now

    return data_now(ledger, settings, parallel.usable_cores(), write)


def diff(
    before: Index = None,
    after: Index = None,
    everything: Everything = False,
    configfile: ConfigFiles = None,
    as_json: Json = False,
) -> None:
    """Show how the data now, or a second approval, differs from an approval (the latest).

    Exits 1 if the data now differs, as the workflow would stop.
    """
    ledger, problems = Ledger(Project.at()), []
    if before is not None and after is not None:
        old, new = _numbered(ledger, before), _numbered(ledger, after)
        samples, made_with = ledger.samples(new), vars(new)
    else:
        settings = settings_of(ledger.project, configfile)
        name = settings.dataset.name
        latest = ledger.latest(name) or ledger.in_force(name)  # Even if its key is revoked.
        old = latest if before is None else _numbered(ledger, before)
        found = _data_now(ledger, settings, write=False)
        samples, made_with, problems = found.samples, found.made_with, found.listing.problems
    changes, root = (
        compare(ledger.samples(old), samples, vars(old), made_with),
        manifest.root(samples),
    )
    lines = [f"Against approval {old.index} of '{old.dataset}':"]
    lines += changes.lines(None if everything else 10) or ["No sample has changed."]
    lines.append(f"Root {root}")
    lines += ["Problems:", bullets(problems)] if problems else []
    facts = {"before": old.root, "after": root, **asdict(changes), "problems": problems}
    show(as_json, facts, lines)
    raise typer.Exit(1 if after is None and root != old.root else 2 if problems else 0)


def approve(
    reason: Annotated[str, typer.Option(help="Why, for the log.")] = "",
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
    root: Annotated[str | None, typer.Option(help="Approve only this root.")] = None,
    everything: Everything = False,
    configfile: ConfigFiles = None,
) -> None:
    """Show what changed, ask, and approve exactly the data that was shown."""
    from collections import Counter

    from earmark.corpus import source
    from earmark.dataset.policy import require_usable
    from earmark.errors import RootMismatchError

    if root is not None and not re.fullmatch("[0-9a-fA-F]{64}", root):
        raise InputError(f"--root is {root!r}. Give all 64 digits, as `earmark diff` prints them.")
    ledger = Ledger(Project.at())
    settings = settings_of(ledger.project, configfile)
    name = settings.dataset.name
    source.provide(ledger.project, settings.dataset)
    if settings.trust.first_use:
        ledger.follow_move()
    found, old = _data_now(ledger, settings, write=True), ledger.latest(name)
    require_usable(found, settings)
    shown = manifest.root(found.samples)
    if root and shown != root.lower():
        raise RootMismatchError(f"The root is {shown}, not {root}. See `earmark diff`.")
    if old and (old.root, old.probe) == (shown, found.made_with["probe"]) and not ledger.void(old):
        print(f"Dataset '{name}' is as approval {old.index} has it. There is nothing to approve.")
        return
    if old:
        changes = compare(ledger.samples(old), found.samples, vars(old), found.made_with)
        lines = changes.lines(None if everything else 10) or ["No sample has changed."]
    else:
        counts = Counter(sample.label for sample in found.samples)
        lines = [f"{count:>8,}  {label}" for label, count in counts.most_common()]
    title = (
        f"Dataset '{name}' against approval {old.index}:" if old else f"Dataset '{name}' is new:"
    )
    print("\n".join([*found.listing.notes, title, *lines, f"Root {shown}"]), flush=True)
    try:
        agreed = yes or input("Approve this root? [y/N] ").strip().lower() in ("y", "yes")
        while agreed and not reason.strip():
            reason = "none given" if yes else input("Reason: ")
    except EOFError:
        raise InputError("No answer, so nothing was approved. In a script, pass --yes.") from None
    if not agreed:
        print("Nothing was approved.", file=sys.stderr)
        raise typer.Exit(1)
    approval = ledger.approve(name, found.samples, reason, found.made_with)
    print(f"Approved as approval {approval.index}. Run the workflow to use it.")


def repair(
    reviewed: Annotated[Path, typer.Argument(help="A table with id and action columns.")],
    configfile: ConfigFiles = None,
) -> None:
    """Drop or relabel the clips in a reviewed list, without editing the dataset's files.

    An action is `drop`, `relabel` (to the row's `suggested` label), `undo`, or `keep` or blank.
    """
    from earmark.corpus import corrections, reading, source

    project = Project.at()
    settings = settings_of(project, configfile)
    dataset = settings.dataset
    listing = reading.read(
        dataset, settings.split, source.folder(project, dataset), project.own_folders
    )
    path = project.corrections(dataset.name)
    before = corrections.load(path)
    after = corrections.review(reviewed, listing, before)
    if after == before:
        print(f"{reviewed} changes nothing. Only `action` counts: drop, relabel, or undo one.")
        return
    files.write(path, corrections.dump(after))
    drops = list(after.values()).count(None)
    print(f"{path} now relabels {len(after) - drops:,} clips and drops {drops:,}.")
    print("Review and accept that with: earmark approve --reason TEXT")


@log_app.callback()
def log(context: typer.Context, as_json: Json = False) -> None:
    """List this project's approvals, or export or import them."""
    if context.invoked_subcommand:
        return
    ledger = Ledger(Project.at())
    rows = [describe(each) | {"revoked": ledger.void(each)} for each in ledger.approvals]
    lines = [
        "{index:>3}  {time}  {dataset}  {size:,} clips  {root:.16}  {reason!r}".format(**row)
        + "  KEY REVOKED" * row["revoked"]
        for row in rows
    ]
    show(as_json, rows, lines or [f"{ledger.project.root} has no approvals yet."])


@log_app.command()
def export(
    file: Annotated[Path | None, typer.Argument(help="By default, standard output.")] = None,
    output: Output = None,
) -> None:
    """Write the log as text, to commit to git or to send to a collaborator."""
    deliver(Ledger(Project.at()).export(), file or output)


@log_app.command("import")
def take(file: Path, key: CuratorKey = None) -> None:
    """Take an exported log, if it extends the one here. The first import needs --key."""
    ledger = Ledger(Project.at())
    new = ledger.take(file.read_bytes(), read_pem(key) if key else {}, str(file))
    print(f"Imported {file}: {new} of its {len(ledger.approvals)} approvals are new here.")
