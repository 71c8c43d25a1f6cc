"""`earmark curators`"""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from earmark.cli.options import Json, announce, ledger_here, show
from earmark.errors import InputError, nearest
from earmark.trust import proposals
from earmark.trust.keys import CURATOR, PublicKey, read_pem
from earmark.trust.ledger import Ledger

app = typer.Typer(invoke_without_command=True)


@app.callback()
def curators(context: typer.Context, as_json: Json = False) -> None:
    """List, add and remove those who may approve. Each change needs the quorum."""
    if context.invoked_subcommand:
        return
    in_force = ledger_here().log.curators
    keys = {name: key.id for name, key in sorted(in_force.by_name.items())}
    lines = [f"{keyid[:16]}  {name}" for name, keyid in keys.items()]
    lines.append(f"Quorum: {in_force.quorum} of {len(keys)}")
    show(as_json, {"curators": keys, "quorum": in_force.quorum}, lines)


def _change(ledger: Ledger, remove: str | None, add: dict[str, PublicKey]) -> None:
    before = ledger.log.curators
    if remove is not None and remove not in before.by_name:
        raise InputError(f"'{remove}' is no curator. {nearest(remove, before.by_name)}")
    if taken := sorted(add.keys() & before.by_name.keys()):
        raise InputError(f"There is already a curator named '{taken[0]}'. Choose another name.")
    kept = {name: key for name, key in before.by_name.items() if name != remove}
    announce(ledger, proposals.change_curators(ledger, replace(before, by_name=kept | add)))


@app.command()
def add(
    name: str,
    key: Annotated[Path, typer.Argument(help="The output of their `earmark keys export`.")],
) -> None:
    """Make someone a curator."""
    ledger, current = ledger_here(), next(iter(read_pem(key).values()))
    if ledger.keys.get(current.id, current).role != CURATOR:
        raise InputError(f"{key} is a pipeline key. Ask for `earmark keys export curator`.")
    _change(ledger, None, {name: current})


@app.command()
def remove(name: str) -> None:
    """Take a curator's right to sign away. What they have signed stays good."""
    _change(ledger_here(), name, {})


@app.command()
def rename(old: str, new: str) -> None:
    """Give a curator another name. The first one starts with their login name."""
    ledger = ledger_here()
    by_name = ledger.log.curators.by_name
    _change(ledger, old, {new: by_name[old]} if old in by_name else {})
