"""`earmark keys`"""

from enum import StrEnum
from typing import Annotated

import typer

from earmark.cli.options import Json, Output, deliver, show
from earmark.project import Project
from earmark.trust.keys import Keyring, to_pem

app = typer.Typer(invoke_without_command=True)


class Role(StrEnum):
    curator = "curator"
    pipeline = "pipeline"


def _keyring() -> Keyring:
    return Keyring(Project.at().home)


@app.callback()
def keys(context: typer.Context, as_json: Json = False) -> None:
    """List, export, rotate and revoke signing keys."""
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
    known = [key for key in ring.public_keys().values() if key.role == role]
    signer = ring.current(role.value) if known else ring.signer(role.value)
    good = [*([signer.key] if signer else []), *(key for key in known if not key.revoked)]
    deliver(to_pem(dict.fromkeys(good)), output)


@app.command()
def rotate(role: Role) -> None:
    """Sign with a new key from now on. What the old one signed still verifies."""
    print(f"The {role} key is now {_keyring().rotate(role.value).id[:16]}.")
    print("Send collaborators a new `earmark log export`" + " and key" * (role == "curator") + ".")


@app.command()
def revoke(key_id: Annotated[str, typer.Argument(help="As `earmark keys` lists it.")]) -> None:
    """Void everything that a key signed, in every project. This cannot be undone."""
    key = _keyring().revoke(key_id)
    step = "Approve each dataset again" if key.role == "curator" else "Run the workflow again"
    print(f"Revoked the {key.role} key {key.id[:16]}. {step}, and export the log anew.")
