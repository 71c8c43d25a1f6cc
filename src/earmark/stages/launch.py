"""Snakemake's side of a stage: its files, its command line, and the start and end of a run."""

import fcntl
import json
import math
import os
import shlex
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from earmark import config, files, parallel
from earmark.attacks.runs import Run
from earmark.dataset import freshness
from earmark.errors import EarmarkError, explain
from earmark.project import ATTESTATION, Project
from earmark.stages.catalog import STAGES

# A wheel carries the workflow inside the package; a checkout has it beside src/.
_PACKAGED = files.PACKAGE / "workflow"
WORKFLOW = _PACKAGED if _PACKAGED.exists() else files.PACKAGE.parents[1] / "workflow"


def snakemake_command(arguments: Iterable[str]) -> list[str]:
    return [
        sys.executable,
        "-P",
        "-m",
        "snakemake",
        f"--snakefile={WORKFLOW}/Snakefile",
        *arguments,
    ]


def signed(*paths: str | Iterable[str]) -> list[str]:
    """The files, each followed by its attestation."""
    flat = (path for each in paths for path in ([each] if isinstance(each, str) else each))
    return [name for path in dict.fromkeys(flat) for name in (path, path + ATTESTATION)]


@contextmanager
def plain_errors() -> Iterator[None]:
    try:
        yield
    except (EarmarkError, OSError) as error:
        text, status = explain(error)
        print(text, file=sys.stderr, flush=True)
        os._exit(status)  # Snakemake would turn SystemExit into a traceback and status 1.


class Launcher:
    def __init__(self, workflow: Any, values: Mapping[str, Any]) -> None:
        self._workflow, self._values = workflow, dict(values)
        self._watched = False
        self._prefix = Path(workflow.modifier.path_modifier.prefix or ".")  # when used as a module
        self.project = Project.at(self._prefix)
        with plain_errors():
            config.read(workflow.overwrite_configfiles)  # Snakemake lets a repeated key pass.
            self.settings = config.resolve(self.project, values, workflow.overwrite_configfiles)
        if not values and not (self.project.root / config.DEFAULT_FILE).exists():
            print(
                f"{self.project.root} has no {config.DEFAULT_FILE}, so this is the synthetic demo. "
                "For your own clips: earmark init DATA",
                file=sys.stderr,
            )

    @cached_property
    def _code(self) -> str:
        return files.code_digest()

    def params(self, stage: str) -> dict[str, Any]:
        """`recipe` makes Snakemake rerun a job when its settings or code change. `call` does not,
        being derived from the job's files."""
        used = self.settings.flat(*STAGES[stage].settings) if STAGES[stage].settings else {}
        recipe = files.sha256(files.compact([self._code, used]))[:16]
        return {"recipe": recipe, "call": self._call(stage)}

    def _call(self, stage: str) -> Callable[..., str]:
        results = self._prefix / "results"

        def names(paths: Iterable[str]) -> list[str]:
            plain = (path for path in paths if not path.endswith(ATTESTATION))
            return list(dict.fromkeys(os.path.relpath(path, results) for path in plain))

        def call(wildcards: Any, input: Any, output: Any, threads: int) -> str:
            # A rule's conda environment has Earmark's dependencies, but not Earmark. And -P keeps
            # the project's folder, which others can write, off the import path.
            methods = self._workflow.deployment_settings.deployment_method
            in_conda = any(method.name == "CONDA" for method in methods)
            find = f"import sys; sys.path.append({str(files.PACKAGE.parent)!r}); " * in_conda
            return shlex.join(
                [
                    *("python" if in_conda else sys.executable, "-P", "-c"),
                    f"{find}from earmark.stages.main import main; main()",
                    *(stage, f"--project={self._prefix}", f"--threads={threads}"),
                    f"--settings={self.settings.model_dump_json(exclude_defaults=True)}",
                    f"--wildcards={json.dumps(dict(wildcards.items()))}",
                    *("--inputs", *names(input), "--outputs", *names(output)),
                ]
            )

        return call

    def run(self, wildcards: Any) -> Run:
        with plain_errors():
            return Run.parse(wildcards.run)

    def one_core(self, wildcards: Any) -> int:
        """The threads that a job of one core claims, so that `--cores 8` runs two jobs on two."""
        if self._workflow.non_local_exec or self._workflow.remote_exec:
            return 1
        return math.ceil((self._workflow._cores or 1) / parallel.usable_cores())

    def watch(self, wildcards: Any) -> list[str]:
        """The first rule's input function, which adds no input. It is the one place where a
        workflow's code runs after Snakemake has read its options and before it decides what to do.

        It forces the first rules if the data may have changed, and clears up after a killed run.
        """
        workflow, watched = self._workflow, self._watched
        self._watched = True
        if workflow.is_main_process and not watched:
            with plain_errors():
                if not freshness.unchanged(self.project, self.settings):
                    first = (f"results/dataset/{name}.json" for name in ("source", "commitment"))
                    workflow.dag.forcefiles.update(str(self._prefix / path) for path in first)
                workflow.dag_settings.force_incomplete = True  # Outputs are whole or absent.
                if workflow.execution_settings is not None and not workflow.dryrun:
                    self._remember_config()
                    self._clear_dead_locks()
                    self._drop_rate_limit()
        return []

    def _remember_config(self) -> None:
        paths, extra = self._workflow.overwrite_configfiles, self._workflow.config_settings.config
        with suppress(EarmarkError):
            given = config.merge(config.read(paths), extra or {})
            if config.resolve(self.project, given) == self.settings:
                return config.remember(self.project, self.settings, paths, extra or {})
        # Another workflow passed the values to this one, so no file holds them.
        return config.remember(self.project, self.settings, [], self._values)

    def _clear_dead_locks(self) -> None:
        """The system drops this lock when its process dies, where Snakemake's own would stay."""
        folder = Path(".snakemake")
        held = os.open(folder / "earmark-running", os.O_CREAT | os.O_RDWR, 0o666)
        with suppress(OSError):  # Another run is alive, and Snakemake's own lock will say so.
            fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
            for lock in folder.glob("locks/*.lock"):
                lock.unlink()
        with suppress(OSError):  # Some shared file systems have no locks.
            fcntl.flock(held, fcntl.LOCK_SH)

    def _drop_rate_limit(self) -> None:
        """With a limit, each finished job leaves Snakemake one more timer that fires every second,
        until its scheduler takes half a core. A local run never reaches the default limit."""
        scheduling = self._workflow.scheduling_settings
        limit = scheduling.max_jobs_per_timespan
        if self._workflow.local_exec and limit and limit.max_jobs / limit.timespan >= 100:
            scheduling.max_jobs_per_timespan = None

    def start(self) -> None:
        shutil.rmtree(self.project.messages, ignore_errors=True)

    def finish(self, failed: bool = False) -> None:
        """Repeat what jobs had to say below Snakemake's own output, with failures last."""
        messages = self.project.read_messages()
        order = sorted(
            messages, key=lambda each: (each["status"], list(STAGES).index(each["stage"]))
        )
        for text in dict.fromkeys(each["text"] for each in order if failed or not each["status"]):
            print(f"\n{text}", file=sys.stderr if failed else sys.stdout, flush=True)
