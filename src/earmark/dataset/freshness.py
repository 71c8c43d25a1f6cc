"""Whether anything has changed since the gate last passed, without reading the audio.

Snakemake goes by modification times, which anyone can set. This goes by change times, which only
the system sets, and keeps what it saw in EARMARK_HOME. It only decides when to hash everything
again: no model ever reads a byte on its word.
"""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from earmark import files
from earmark.corpus import source, walk
from earmark.project import Project
from earmark.settings import Settings
from earmark.trust.store import Store


def _status(status: os.stat_result) -> str:
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _of_paths(paths: Iterable[Path]) -> list[str]:
    return [_status(path.stat()) if path.exists() else "" for path in paths]


def of_source(project: Project, settings: Settings) -> str:
    """A stamp of all that the root is computed from. Take it before reading any of that."""
    dataset = settings.dataset
    folder = source.folder(project, dataset)
    found = walk.files(folder, project.own_folders)
    listed = "\n".join([f"{name} {_status(entry.stat())}" for name, entry in found])
    tables = [
        project.corrections(dataset.name),
        *([folder / dataset.table] if dataset.table else []),
    ]
    used = settings.flat("dataset", "split", "features", "attack.victim", "attack.target")
    code = files.code_digest("corpus", "features")
    return files.sha256(os.fsencode(listed), files.compact([_of_paths(tables), used, code]))


def _of_trust(project: Project, shards: Sequence[str]) -> str:
    records = [project.state / "log.jsonl", *sorted((project.home / "keys").glob("*.json"))]
    held = [files.sha256_file(path) for path in records if path.exists()]
    return files.sha256(files.compact([held, _of_paths(map(Store(project.store).path, shards))]))


def _token(project: Project) -> Path:
    """Without .snakemake/, Snakemake cannot tell that a setting changed, and this goes with it."""
    return project.root / ".snakemake" / "earmark-seen"


def record(project: Project, source_stamp: str, shards: Sequence[str]) -> None:
    files.write(_token(project), b"")
    seen = {"source": source_stamp, "shards": list(shards), "trust": _of_trust(project, shards)}
    project.remember("seen", seen)


def unchanged(project: Project, settings: Settings) -> bool:
    seen = project.recall("seen")
    return (
        "source" in seen
        and _token(project).exists()
        and seen["trust"] == _of_trust(project, seen["shards"])
        and seen["source"] == of_source(project, settings)
    )
