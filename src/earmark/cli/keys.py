"""`earmark keys`"""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from earmark.cli.options import Json, Output, announce, deliver, ledger_here, project_here, show
from earmark.errors import IntegrityError
from earmark.project import Project
from earmark.trust import proposals
from earmark.trust.keys import PIPELINE, Keyring, read_pem, to_pem
from earmark.trust.ledger import Ledger

app = typer.Typer(invoke_without_command=True)

Keep = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME", help="A curator who was added by the revoked key, and is to stay."
    ),
]


class Role(StrEnum):
    curator = "curator"
    pipeline = "pipeline"


def _keyring() -> Keyring:
    return Keyring(Project.at().home)


@app.callback()
def keys(context: typer.Context, as_json: Json = False) -> None:
    """List, export, vouch for, rotate and revoke signing keys."""
    if context.invoked_subcommand:
        return
    ring = _keyring()
    in_use = {signer.key.id for role in Role if (signer := ring.current(role))}
    rows = [
        {"id": key.id, "role": key.role}
        | {"state": "revoked" if key.revoked else "signs" if key.id in in_use else "verifies"}
        for key in sorted(ring.public_keys().values(), key=lambda key: key.role)
    ]
    lines = [f"{row['id'][:16]}  {row['role']:8}  {row['state']}" for row in rows]
    show(as_json, rows, lines or [f"{ring.folder} has no keys yet. The first run makes them."])


@app.command()
def export(role: Annotated[Role, typer.Argument()] = Role.curator, output: Output = None) -> None:
    """Write a role's public keys as PEM: the one in use, then earlier ones that are not revoked."""
    ring = _keyring()
    known = [key for key in ring.public_keys().values() if key.role == role and key.good]
    signer = ring.current(role.value) if known else ring.signer(role.value)
    good = [*([signer.key] if signer else []), *known]
    deliver(to_pem(dict.fromkeys(good)), output)


@app.command()
def vouch(
    key: Annotated[
        Path | None,
        typer.Argument(help="A colleague's `earmark keys export pipeline`. By default, your own."),
    ] = None,
) -> None:
    """Let everyone in this project verify the results that a pipeline key signs."""
    ledger = ledger_here()
    keys = list(read_pem(key, PIPELINE).values()) if key else [ledger.pipeline().key]
    announce(ledger, proposals.vouch(ledger, keys))


def _ledger_if_any() -> Ledger | None:
    """A broken log must not keep anyone from replacing a key."""
    try:
        ledger = Ledger(project_here())
    except IntegrityError as error:
        print(f"The log here cannot be updated: {error}")
        return None
    return ledger if ledger.pin else None


def _tell_log(ledger: Ledger | None, keep: list[str] | None = None) -> None:
    if ledger:
        ledger.reload()
        for entry in proposals.announce_keys(ledger, keep or ()):
            announce(ledger, entry)
    print("In each other project that you curate, tell the log with: earmark keys announce")


@app.command("announce")
def announce_here(keep: Keep = None) -> None:
    """Put your rotated and revoked keys into this project's log."""
    ledger = ledger_here()
    entries = proposals.announce_keys(ledger, keep or ())
    for entry in entries:
        announce(ledger, entry)
    if not entries:
        print("There is nothing for you to add to this log.")


@app.command()
def rotate(role: Role) -> None:
    """Sign with a new key from now on. What the old one signed still verifies."""
    ledger = _ledger_if_any()
    print(f"The {role} key is now {_keyring().rotate(role.value).id[:16]}.")
    _tell_log(ledger)


@app.command()
def revoke(
    key_id: Annotated[str, typer.Argument(help="As `keys` or `log` lists it.")], keep: Keep = None
) -> None:
    """Void all that rests on a key, in every project on this machine. This cannot be undone."""
    ledger = _ledger_if_any()
    key = _keyring().revoke(key_id, ledger.keys if ledger else {})
    step = "Run the workflow again."
    if key.role != PIPELINE:
        step = "Sign again what rested on it: `earmark approve` and `earmark keys vouch`."
    print(f"Revoked the {key.role} key {key.id[:16]}. {step}")
    if ledger and (added := ledger.log.curators.names(ledger.log.added_by(frozenset([key.id])))):
        print(f"These curators were added on its word: {', '.join(added)}.")
    _tell_log(ledger, keep)
