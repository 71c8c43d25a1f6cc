"""Where a project keeps its files, and where its owner keeps what no one else may write."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from platformdirs import user_data_path

from earmark import files, notes

ATTESTATION = ".att.json"


@dataclass(frozen=True)
class Project:
    root: Path
    home: Path

    @classmethod
    def at(cls, root: Path | str = ".") -> "Project":
        home = os.environ.get("EARMARK_HOME") or user_data_path("earmark")
        return cls(Path(root).resolve(), Path(home).expanduser().resolve())

    @property
    def results(self) -> Path:
        return self.root / "results"

    @property
    def store(self) -> Path:
        return self.root / "store"

    @property
    def own_folders(self) -> tuple[Path, ...]:
        """What is never part of a dataset, even when the project lies in the dataset's folder."""
        return self.results, self.store, self.root / "logs", self.root / "corrections", self.home

    @property
    def state(self) -> Path:
        """This project's approvals. They go by its path, as any id kept inside could be deleted."""
        return self.home / "projects" / files.sha256(os.fsencode(self.root))[:32]

    def prepare(self) -> None:
        """Make the folder ready for a config that was just written."""
        self.forget("last-run")

    def corrections(self, dataset: str) -> Path:
        return self.root / "corrections" / f"{dataset}.tsv"

    def recall(self, name: str, **shape: Any) -> dict[str, Any]:
        """A note that `remember` left, or nothing. `shape` gives its keys and their types."""
        path = self.state / f"{name}.json"
        return notes.read(path, "Delete it", {"version": int, **shape}) if path.exists() else {}

    def forget(self, name: str) -> None:
        (self.state / f"{name}.json").unlink(missing_ok=True)

    def remember(self, name: str, note: dict[str, Any]) -> None:
        """Keep a note about this folder in EARMARK_HOME."""
        if self.recall(name) != (note := {"version": 1, **note}):
            self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
            files.write(self.state / f"{name}.json", files.readable(note))
