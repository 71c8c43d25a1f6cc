"""The `earmark` command. Each command imports what it needs when it runs, to start quickly."""

import io
import logging
import os
import sys

import typer

from earmark.cli import (
    approvals,
    checks,
    curators,
    export,
    init,
    keys,
    log,
    predict,
    prune,
    run,
    screen,
)
from earmark.errors import EarmarkError, explain


def application() -> typer.Typer:
    """The command, with all of its subcommands."""
    app = typer.Typer(
        help="Measure, find and refuse poisoned labels in audio training data.",
        epilog="Exit status: 0 all is well, 1 an integrity check failed, 2 bad input or usage.",
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )
    app.command()(init.init)
    pass_on = {"allow_extra_args": True, "ignore_unknown_options": True}
    app.command(context_settings=pass_on)(run.run)
    for command in (
        checks.verify,
        approvals.diff,
        screen.screen,
        approvals.approve,
        approvals.repair,
        checks.prove,
    ):
        app.command()(command)
    app.command()(predict.predict)
    app.command()(export.export)
    app.command()(prune.prune)
    app.add_typer(log.app, name="log")
    app.add_typer(curators.app, name="curators")
    app.add_typer(keys.app, name="keys")
    return app


def main() -> None:
    """Run the command, and turn any failure that a user can act on into a message."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Clips are spread over threads instead.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    logging.basicConfig(format="%(message)s")
    logging.getLogger("earmark").setLevel(logging.INFO)
    try:
        application()(prog_name="earmark")
    except (EarmarkError, OSError) as error:
        text, status = explain(error)
        print(text, file=sys.stderr)
        sys.exit(status)
