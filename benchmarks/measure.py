"""Running a command as a user would, and noting what it cost."""

import os
import resource
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil


class Row(NamedTuple):
    work: str
    earmark: str
    beside: str = ""
    theirs: str = ""
    ratio: str = ""
    target: str = ""


def seconds(value):
    return f"{value:.3g} s"


def beside(work, ours, other, theirs, target=""):
    return Row(work, seconds(ours), other, seconds(theirs), f"{theirs / ours:.1f}×", target)


class Cost(NamedTuple):
    wall: float
    cpu: float
    largest: int  # the private bytes of the largest process
    together: int  # the resident bytes of all processes at once
    printed: str


def _cpu():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def run(folder: Path, *command, status=0, **variables) -> Cost:
    """Run in the project `folder`, whose keys and approvals lie beside it."""
    folder.mkdir(parents=True, exist_ok=True)
    environment = {**os.environ, "EARMARK_HOME": f"{folder}-home", **variables}
    largest = together = 0
    with tempfile.TemporaryFile("w+") as output:
        cpu, start = _cpu(), time.perf_counter()
        process = psutil.Popen(
            list(map(str, command)), cwd=folder, env=environment, stdout=output, stderr=output
        )
        looked = start
        while process.poll() is None:
            time.sleep(0.005)
            if time.perf_counter() - looked > 0.25:
                looked = time.perf_counter()
                with suppress(psutil.Error):
                    used = [each.memory_info() for each in (process, *process.children(True))]
                    largest = max(largest, *(each.rss - each.shared for each in used))
                    together = max(together, sum(each.rss for each in used))
        wall = time.perf_counter() - start
        output.seek(0)
        printed = output.read()
    if process.returncode != status:
        raise subprocess.SubprocessError(f"{command} exited {process.returncode}:\n{printed}")
    return Cost(wall, _cpu() - cpu, largest, together, printed)


def median(folder, *command, status=0):
    """The middle wall time of three runs."""
    return sorted(run(folder, *command, status=status).wall for _ in range(3))[1]
