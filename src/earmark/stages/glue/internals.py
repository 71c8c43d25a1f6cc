"""All that Earmark takes from Snakemake's `workflow` object, none of which is public API.

tests/test_internals.py and test_resources.py test each use. Run them before raising its pin.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any


def prefix(workflow: Any) -> Path:
    """The project's folder: the module's `prefix` where another workflow gives one."""
    return Path(workflow.modifier.path_modifier.prefix or ".")


def is_module(workflow: Any) -> bool:
    """Whether the rules that are being read belong to another workflow's `module`."""
    return not workflow.modifier.is_main_snakefile()


def config_sources(workflow: Any) -> tuple[list[Path], dict[str, Any]]:
    """What `--configfile` and `--config` were given."""
    return list(workflow.overwrite_configfiles or []), dict(workflow.config_settings.config or {})


def uses_conda(workflow: Any) -> bool:
    """Whether jobs run in the rules' conda environment."""
    return any(each.name == "CONDA" for each in workflow.deployment_settings.deployment_method)


def runs_many_here(workflow: Any) -> bool:
    """Whether this Snakemake starts jobs itself, in its own environment and not in a container."""
    deploys = workflow.deployment_settings.deployment_method
    return plans_jobs(workflow) and runs_jobs(workflow) and not deploys


def local_cores(workflow: Any) -> int:
    """What `--cores` was given, or 1 where jobs run on a cluster."""
    return 1 if workflow.non_local_exec or workflow.remote_exec else workflow._cores or 1


def plans_jobs(workflow: Any) -> bool:
    """Whether this is the Snakemake that the user started, and not one inside a cluster job."""
    return bool(workflow.is_main_process)


def runs_jobs(workflow: Any) -> bool:
    """Whether jobs will really be run, as they are not for `--dry-run` or `--dag`."""
    return workflow.execution_settings is not None and not workflow.dryrun


def shares_files(workflow: Any) -> bool:
    """Whether inputs and outputs are plain files, which every job finds at the same path."""
    storage = workflow.storage_settings
    shared = any(each.name == "INPUT_OUTPUT" for each in storage.shared_fs_usage)
    return shared and not storage.default_storage_provider


def default_resources(workflow: Any) -> dict[str, Callable[..., Any]]:
    """What `--default-resources` was given, each as a function of a job's wildcards and facts."""

    def function(resource: Any) -> Callable[..., Any]:
        return lambda wildcards, **job: resource.evaluate(wildcards, **job).value

    given = workflow.resource_settings._parsed_default_resources
    return {name: function(resource) for name, resource in given.items()}


def move_locks(workflow: Any, folder: Path) -> None:
    """Snakemake deletes its whole folder of locks when it ends, a live neighbour's included. With
    `--nolock`, two runs could write one file. So Earmark's runs get a folder of their own."""
    workflow.persistence._lockdir = str(folder)


def drop_rate_limit(workflow: Any) -> None:
    """With a limit, each finished job leaves Snakemake one more timer that fires every second,
    until its scheduler takes half a core. No option turns it off, and a longer period delays the
    exit. A local run never reaches the default limit."""
    scheduling = workflow.scheduling_settings
    limit = scheduling.max_jobs_per_timespan
    if workflow.local_exec and limit and limit.max_jobs / limit.timespan >= 100:
        scheduling.max_jobs_per_timespan = None
