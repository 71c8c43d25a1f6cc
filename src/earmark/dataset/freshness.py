"""Whether anything has changed since the gate last passed, without reading the audio.

Snakemake goes by modification times, which anyone can set. This goes by change times, which only
the system sets, and keeps what it saw in EARMARK_HOME. It only decides when to hash everything
again: no model ever reads a byte on its word.
"""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from earmark import code, files
from earmark.corpus import source, walk
from earmark.project import Project
from earmark.settings import Settings
from earmark.trust.logfiles import LOG, LogFiles
from earmark.trust.store import Store

_READER = "earmark.dataset.policy"


def _status(status: os.stat_result) -> str:
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _of_paths(paths: Iterable[Path]) -> list[str]:
    return [_status(path.stat()) if path.exists() else "" for path in paths]


def source_stamp(project: Project, settings: Settings) -> str:
    """A stamp of all that the root is computed from. Take it before reading any of that."""
    dataset = settings.dataset
    folder = source.folder(project, dataset)
    found = walk.files(folder, project.own_folders)
    listed = "\n".join([f"{name} {_status(entry.stat())}" for name, entry in found])
    named = dataset.table, *(name for _, name in dataset.lists)  # These may lie outside it.
    tables = [project.corrections(dataset.name), *(folder / name for name in named if name)]
    used = settings.flat("dataset", "split", "features", "attack.victim", "attack.target")
    return files.sha256(os.fsencode(listed), files.compact([_of_paths(tables), used]))


def _of_trust(project: Project, shards: Sequence[str]) -> str:
    logs = LogFiles(project)
    records = [project.pin, logs.path, logs.memory(logs.last_here()[0]) / LOG]
    records += sorted((project.home / "keys").glob("*.json"))
    stored = [
        *map(Store(project.store).path, shards),
        *sorted(project.approvals.glob("manifests/*")),
    ]
    held = [files.sha256_file(path) for path in records if path.exists()]
    return files.sha256(files.compact([held, _of_paths(stored)]))


def record(project: Project, stamp: str, shards: Sequence[str]) -> None:
    """Note that the gate passed, on data with this `source_stamp` and these shards."""
    seen = {"source": stamp, "shards": list(shards), "trust": _of_trust(project, shards)}
    project.remember("seen", {**seen, "code": code.digest(_READER)})


def unchanged(project: Project, settings: Settings) -> bool:
    """Whether data, code, shards, keys and approvals are all as `record` last saw them."""
    seen = project.recall("seen", source=str, trust=str, shards=list[str])
    return (
        seen.get("code") == code.digest(_READER)
        and seen["trust"] == _of_trust(project, seen["shards"])
        and seen["source"] == source_stamp(project, settings)
    )
