"""`earmark log`"""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any

import typer

from earmark.cli.options import (
    CuratorKey,
    Json,
    Output,
    Yes,
    agreed,
    announce,
    deliver,
    describe,
    ledger_here,
    project_here,
    show,
    signer_names,
    still_needed,
    unannounced,
)
from earmark.errors import InputError, bullets
from earmark.trust import exchange, proposals
from earmark.trust.entries import Entry
from earmark.trust.keys import read_pem
from earmark.trust.ledger import Ledger
from earmark.trust.pin import Pin

app = typer.Typer(invoke_without_command=True)


def _line(ledger: Ledger, entry: Entry) -> str:
    number, marks = (
        "",
        "" if entry.stands(ledger.revoked) or entry.kind == "curators" else "  KEY REVOKED",
    )
    if entry.kind == "approval":
        number = str(entry.approval.index)
        marks += "" if entry.approval.screening else "  (not screened)"
        marks += "" if entry.approval.covers_groups else "  (does not cover groups)"
    time = str(entry.statement.predicate.get("time", ""))
    time = time if time.isprintable() else ""
    return (
        f"{number:>3}  {time:20.20}  {entry.describe()}  by {', '.join(signer_names(entry))}{marks}"
    )


def _row(ledger: Ledger, entry: Entry, is_pending: bool = False) -> dict[str, Any]:
    screening = entry.approval.screening if entry.kind == "approval" else None
    return {
        **(describe(entry.approval) if entry.kind == "approval" else {}),
        **({"screening": screening and screening._asdict()} if entry.kind == "approval" else {}),
        "kind": entry.kind,
        "id": entry.envelope.id,
        "says": entry.describe(),
        "signed_by": signer_names(entry),
        "pending": is_pending,
        "revoked": not is_pending and not entry.stands(ledger.revoked),
    }


@app.callback()
def log(
    context: typer.Context,
    as_json: Json = False,
    everything: Annotated[
        bool, typer.Option("--all", help="Give JSON more than approvals.")
    ] = False,
) -> None:
    """List this project's approvals, changes of curators and pending entries."""
    if context.invoked_subcommand:
        return
    ledger = Ledger(project_here())
    entries, waiting = ledger.log.entries, proposals.pending(ledger)
    rows = [_row(ledger, each) for each in entries if everything or each.kind == "approval"]
    rows += [_row(ledger, each, is_pending=True) for each in waiting if everything]
    lines = [_line(ledger, entry) for entry in entries]
    lines += [f"Pending: {each.describe()}\n  {still_needed(each)}" for each in waiting]
    lines += unannounced(ledger)
    nothing = ledger.why_not_new() or f"{ledger.project.root} has no approvals yet."
    show(as_json, rows, lines or [nothing])


@app.command()
def sign(
    entry_id: Annotated[str, typer.Argument(metavar="ID", help="As `earmark log` gives it.")],
    yes: Yes = False,
) -> None:
    """Add your signature to a pending change of curators or keys."""
    ledger = ledger_here()
    found = [each for each in proposals.pending(ledger) if each.envelope.id.startswith(entry_id)]
    if len(entry_id) < 8 or len(found) != 1:
        raise InputError(
            f"'{entry_id}' is not the id of a pending entry. `earmark log` lists them."
        )
    if found[0].kind == "approval":
        raise InputError("That entry approves data. See the data and sign with `earmark approve`.")
    print(
        f"{found[0].describe()}\nSigned so far by {', '.join(signer_names(found[0]))}.", flush=True
    )
    if not agreed("Sign this?", yes):
        raise typer.Exit(1)
    announce(ledger, proposals.countersign(ledger, found[0]))


@app.command()
def retire(dataset: str) -> None:
    """End a dataset's approval, so that nothing trains on it and `verify` no longer checks it."""
    ledger = ledger_here()
    announce(ledger, proposals.retire(ledger, dataset))


@app.command()
def check(base: Annotated[Path, typer.Argument(help="The base branch's config/pin.json.")]) -> None:
    """For a pull request: accept the log only if it rightly extends the base branch's."""
    pin = Pin.parse(base.read_bytes(), str(base))
    new = exchange.check_against(project_here(), pin).entries[pin.size :]
    print(f"✓ The log extends the one in {base}" + (", by:" if new else ", and adds nothing."))
    for entry in new:
        print(f"  - {entry.describe()}  by {', '.join(signer_names(entry))}")


@app.command()
def restore() -> None:
    """Put back the longest log that this machine has seen of the project, with its pin."""
    approvals = exchange.restore(project_here()).approvals()
    print(f"Restored the log, up to approval {approvals[-1].index}. See `earmark diff`.")


@app.command()
def adopt(yes: Yes = False) -> None:
    """Accept the project's log although this machine has seen another, as after a merge."""
    project = project_here()
    if lost := exchange.given_up_by_adopting(project):
        print(
            f"This machine has seen these entries, which the project's log lacks:\n{bullets(lost)}"
        )
        if not agreed("Give them up? What they approved or revoked must be signed again.", yes):
            raise typer.Exit(1)
    exchange.adopt(project)
    print("This machine now follows the project's log. See `earmark diff`.")


@app.command()
def export(
    file: Annotated[Path | None, typer.Argument(help="By default, standard output.")] = None,
    output: Output = None,
) -> None:
    """Write the log as text, for a collaborator who does not share the project through git."""
    ledger = ledger_here()
    if ledger.log.curators.quorum == 1:
        with redirect_stdout(sys.stderr):
            for entry in proposals.announce_keys(ledger):
                announce(ledger, entry)
    deliver(ledger.log.dump(), file or output)


@app.command("import")
def import_log(file: Path, key: CuratorKey = None) -> None:
    """Take an exported log, if it extends the one here. A project with no pin needs --key."""
    ledger = Ledger(project_here())
    new = exchange.import_log(ledger, file.read_bytes(), read_pem(key) if key else {}, str(file))
    print(f"Imported {file}: {new} of its {len(ledger.approvals)} approvals are new here.")
