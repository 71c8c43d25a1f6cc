"""The fork server of one run's local jobs, and what it imports for them."""

import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path

from earmark import files
from earmark.stages.glue import forkserver

_MAIN = "earmark.stages.glue.main"
COLD = f"from {_MAIN} import main; main()"
"""The program of a job that is not forked."""
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
"""Stages spread their own work over threads, and results must not depend on how many."""


def start() -> list[str]:
    """The command that runs a job from a new server, or nothing if none can run here."""
    program = f"from {__name__} import serve; serve()"
    return forkserver.start([sys.executable, "-P", "-c", program], os.environ | ONE_THREAD)


def serve() -> None:
    """Be the server."""
    forkserver.serve(partial(_prepare, _changed_at(list(files.PACKAGE.rglob("*.py")))))


def _changed_at(paths: Iterable[Path]) -> dict[Path, int]:
    with suppress(OSError):
        return {path: path.stat().st_ctime_ns for path in paths}
    return {}


def _prepare(sources: dict[Path, int], arguments: list[str], folder: Path) -> forkserver.Work:
    """Import the stage's adapter, and those modules of Earmark that its earlier jobs came to use.

    So PyTorch is loaded only once a stage has needed it, and a user's own code never is.
    """
    cold = partial(os.execv, sys.executable, [sys.executable, "-P", "-c", COLD, *arguments])
    if _changed_at(sources) != sources:  # An attestation must name the code that really ran.
        return cold
    try:
        main = import_module(_MAIN)
        stage = main.parse(arguments).stage
        used = folder / stage.code
        for name in stage.adapter, *(used.read_text().split() if used.exists() else ()):
            import_module(name)
    except Exception:  # The job meets the same fault, and reports it.
        return cold

    def work() -> None:
        before = set(sys.modules)
        try:
            main.main(arguments)
        finally:
            if new := [name for name in sys.modules.keys() - before if name.startswith("earmark.")]:
                with suppress(OSError):
                    files.write(used, " ".join(sorted(new)).encode())

    return work
