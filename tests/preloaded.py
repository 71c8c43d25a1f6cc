"""A Python that has already imported Snakemake and PyTorch, which take most of a small run's time.

It is Earmark's own fork server behind a script that stands in for `python -P`. Every command still
gets a process of its own. With TEST_GROUP=new, it and all that it starts join the script's process
group. Tests of terminals, limits and imports start the real interpreter.
"""

import os
import runpy
import shlex
import sys
from functools import cache
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from earmark.stages.glue import forkserver, warm

LIBRARIES = (
    *("snakemake.cli", "snakemake.report.html_reporter", "smart_open", "grimp", "polars"),
    *("earmark.cli", "earmark.stages.launch", "earmark.stages.glue.main", "earmark.stages.commit"),
    *("earmark.model.training", "earmark.model.fast.network", "earmark.report.terminal"),
)
SCRIPT = """#!/bin/sh
[ "$TEST_GROUP" = new ] && TEST_GROUP=$$
[ "$1" = -P ] && exec {handover} "$0" "$@"
exec {python} "$@"
"""
_folder = TemporaryDirectory()


@cache
def python():
    """The path of the script. The first call starts the server."""
    handover = forkserver.start([sys.executable, "-P", __file__], os.environ | warm.ONE_THREAD)
    script = Path(_folder.name, "python")
    script.write_text(
        SCRIPT.format(handover=shlex.join(handover), python=shlex.quote(sys.executable))
    )
    script.chmod(0o755)
    return script


def _prepare(arguments, _):
    script, _, option, program, *rest = arguments
    path = os.environ.get("PYTHONPATH")

    def run():
        if group := os.environ.get("TEST_GROUP"):
            os.setpgid(0, int(group))
        sys.executable, sys.argv, sys.stdin = script, [option, *rest], os.fdopen(0)
        if (edited := os.environ.get("PYTHONPATH")) != path:
            sys.path.insert(0, edited)
            for name in [name for name in sys.modules if name.partition(".")[0] == "earmark"]:
                del sys.modules[name]
        if option == "-m":
            runpy.run_module(program, run_name="__main__", alter_sys=True)
        else:
            exec(program, {"__name__": "__main__"})

    return run


if __name__ == "__main__":
    for name in LIBRARIES:
        import_module(name)
    sys.modules["snakemake.cli"].get_argument_parser()  # which looks for Snakemake's plugins
    forkserver.serve(_prepare)
