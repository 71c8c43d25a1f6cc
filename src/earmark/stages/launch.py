"""Snakemake's side of a stage: its files, its command line, and the start of a run."""

import json
import math
import os
import secrets
import shlex
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from earmark import config, files, parallel
from earmark.corpus import walk
from earmark.dataset import freshness
from earmark.errors import EarmarkError, InputError, IntegrityError, explain
from earmark.experiments.runs import Run
from earmark.experiments.trial import Trial
from earmark.project import ATTESTATION, Project
from earmark.stages.glue import cluster, internals, leftovers, messages, sizing, warm
from earmark.stages.glue.declaration import Declaration
from earmark.trust import migration
from earmark.trust.ledger import Ledger

# A wheel carries the workflow inside the package; a checkout has it beside src/.
_PACKAGED = files.PACKAGE / "workflow"
WORKFLOW = _PACKAGED if _PACKAGED.exists() else files.PACKAGE.parents[1] / "workflow"
_CHANGED = Path(".snakemake/earmark/changed")

Setting = str | Callable[[Any], Iterable[str]]
"""A setting's dotted name, or a function from a job's wildcards to such names."""


def snakemake_command(arguments: Iterable[str]) -> list[str]:
    """The command that runs the packaged workflow.

    It repeats the default profile, which one in the project's folder would replace.
    """
    profile = "--logger=earmark", "--rerun-incomplete", "--scheduler=greedy"
    options = f"--snakefile={WORKFLOW}/Snakefile", *profile
    return [sys.executable, "-P", "-m", "snakemake", *options, *arguments]


def signed(*paths: str | Iterable[str]) -> list[str]:
    """The files, each followed by its attestation."""
    flat = (path for each in paths for path in ([each] if isinstance(each, str) else each))
    return [name for path in dict.fromkeys(flat) for name in (path, path + ATTESTATION)]


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except (EarmarkError, OSError) as error:
        text, status = explain(error)
        print(text, file=sys.stderr, flush=True)
        os._exit(status)  # Snakemake would turn SystemExit into a traceback and status 1.


def _require_shared_files(workflow: Any) -> None:
    if not internals.shares_files(workflow):
        raise InputError(
            "Earmark needs a file system that all of its jobs share: they reach the dataset, "
            "store/ and EARMARK_HOME by path, and Snakemake copies none of those. Run without "
            "--default-storage-provider and --shared-fs-usage, on one machine or on a cluster "
            "with shared files."
        )


class Launcher:
    """What the rules ask of Earmark. `values` is Snakemake's `config`."""

    def __init__(self, workflow: Any, values: Mapping[str, Any]) -> None:
        self._workflow, self._values = workflow, dict(values)
        self._prefix, self._is_module = internals.prefix(workflow), internals.is_module(workflow)
        with _plain_errors():
            _require_shared_files(workflow)
            self.project = Project.at(self._prefix)
            paths, _ = internals.config_sources(workflow)
            config.read(paths)  # Snakemake lets a repeated key pass.
            self.settings = config.resolve(self.project, values, paths)
        self.project = self.project.holding(self.settings.dataset)
        if not values and not (self.project.root / config.DEFAULT_FILE).exists():
            print(
                f"{self.project.root} has no {config.DEFAULT_FILE}, so this is the synthetic demo. "
                "For your own clips: earmark init DATA",
                file=sys.stderr,
            )

    def stage(
        self, name: str, *reads: Setting, gated: bool = True, package: str = "stages"
    ) -> dict[str, Any]:
        """A rule's params: it runs the adapter `name`, which depends on the settings `reads`.

        `declared` makes Snakemake run a job again when its code or settings change. `call` does
        not, being derived from the job's files.
        """

        def declaration(wildcards: Any) -> Declaration:
            names = ([each] if isinstance(each, str) else each(wildcards) for each in reads)
            return Declaration(f"earmark.{package}.{name}", sum(map(tuple, names), ()), gated)

        def declared(wildcards: Any) -> str:
            return files.sha256(files.compact(declaration(wildcards).key(self.settings)))[:16]

        def call(wildcards: Any, input: Any, output: Any, threads: int) -> str:
            return shlex.join(
                [
                    *self._interpreter,
                    f"--stage={json.dumps(asdict(declaration(wildcards)))}",
                    *(f"--project={self._prefix}", f"--threads={threads}"),
                    f"--settings={self.settings.model_dump_json(exclude_unset=True)}",
                    f"--wildcards={json.dumps(dict(wildcards.items()))}",
                    *("--inputs", *self._results(input), "--outputs", *self._results(output)),
                ]
            )

        return {"declared": declared, "call": call}

    @cached_property
    def _interpreter(self) -> list[str]:
        # -P keeps the project's folder, which others can write, off the import path.
        if internals.uses_conda(self._workflow):
            # A rule's conda environment has Earmark's dependencies, but not Earmark.
            find = f"import sys; sys.path.append({str(files.PACKAGE.parent)!r})"
            return ["python", "-P", "-c", f"{find}; {warm.COLD}"]
        # A cluster job has a Snakemake of its own, which comes here again and runs one job.
        forked = internals.runs_many_here(self._workflow) and warm.start()
        return forked or [sys.executable, "-P", "-c", warm.COLD]

    def _results(self, paths: Iterable[str]) -> list[str]:
        plain = (path for path in paths if not path.endswith((ATTESTATION, str(_CHANGED))))
        return list(dict.fromkeys(os.path.relpath(p, self._prefix / "results") for p in plain))

    def run(self, wildcards: Any) -> Run:
        """The run that a job's wildcards name."""
        with _plain_errors():
            return Run.parse(wildcards.run)

    def trial(self, wildcards: Any) -> Trial:
        """The trial that a job's wildcards name."""
        with _plain_errors():
            return Trial.parse(wildcards.run, wildcards.repeat, self.settings)

    def needs(self, work: str | Callable[[Any], str]) -> dict[str, Any]:
        """A rule's resources, for a kind of work that `sizing` knows or a function to one."""
        site = internals.default_resources(self._workflow)
        return sizing.resources(self.project, self.settings, site, work)

    def one_core(self, wildcards: Any) -> int:
        """The threads that a job of one core claims, so that `--cores 8` runs two jobs on two."""
        return math.ceil(internals.local_cores(self._workflow) / parallel.usable_cores())

    def data_changed(self, wildcards: Any) -> str:
        """An input of every rule: a file that is newer than all results if the data may differ.

        Input functions are the one place where a workflow's code runs after Snakemake has read
        its options and before it decides what to do, so the first call also starts the run.
        """
        return self._started

    @cached_property
    def _started(self) -> str:
        if internals.plans_jobs(self._workflow):
            with _plain_errors():
                _require_shared_files(self._workflow)  # By now the executor has had its say.
                if internals.runs_jobs(self._workflow):
                    self._upgrade()
                self._mark_changes()
                if internals.runs_jobs(self._workflow):
                    self._remember_config()
                    locks = leftovers.start_run(self.project.root)
                    self._watch_endings()
                    if not self._is_module:  # A host's locks and scheduler are its own.
                        internals.move_locks(self._workflow, locks)
                        internals.drop_rate_limit(self._workflow)
        return str(_CHANGED)

    def _watch_endings(self) -> None:
        os.environ.setdefault(messages.RUN, messages.new_run())
        cluster.notice_every_end()
        is_refused = partial(messages.is_refusal, self.project.root)
        cluster.stop_at_refusals(is_refused, cancel_others=not self._is_module)

    def _upgrade(self) -> None:
        """Give a project of release 0.1 its pin here, where the words about it reach the user."""
        if migration.is_due(self.project):
            with suppress(IntegrityError):  # The first job says so, with the right status.
                Ledger(self.project)

    def _mark_changes(self) -> None:
        # The file goes with .snakemake/, without which Snakemake cannot see a changed setting.
        marker = self.project.root / _CHANGED
        if freshness.unchanged(self.project, self.settings) and marker.exists():
            return
        past = time.time() - 2  # Some file systems keep whole seconds.
        files.write(marker, secrets.token_hex(16).encode())
        for _, entry in walk.files(self.project.results):
            if entry.stat().st_mtime > past:  # A date in the future must not hide the change.
                os.utime(entry.path, (past, past))

    def _remember_config(self) -> None:
        paths, extra = internals.config_sources(self._workflow)
        given = None
        with suppress(EarmarkError):
            given = config.resolve(self.project, config.merge(config.read(paths), extra))
        if given != self.settings:  # Another workflow passed the values, so no file holds them.
            paths, extra = [], self._values
        config.remember(self.project, self.settings, paths, extra)
