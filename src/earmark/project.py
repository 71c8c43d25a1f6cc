"""Where a project keeps its files, and where its owner keeps what no one else may write."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from platformdirs import user_data_path

from earmark import files, notes, permissions

if TYPE_CHECKING:
    from earmark.settings import Dataset

ATTESTATION = ".att.json"
_IGNORED = "/results/", "/store/", "/logs/", "/.snakemake/", "/data/demo*/", "/data/melaudis/"


@dataclass(frozen=True)
class Project:
    """With `demo`, the pin and the approvals are those of the synthetic demo, which git ignores."""

    root: Path
    home: Path
    demo: bool = False
    dataset: str = field(default="", compare=False)  # the config's, where one has been read

    @classmethod
    def at(cls, root: Path | str = ".") -> "Project":
        """The project in this folder. An EARMARK_HOME that others can write is refused."""
        home = os.environ.get("EARMARK_HOME") or user_data_path("earmark")
        project = cls(Path(root).resolve(), Path(home).expanduser().resolve())
        permissions.require_private(project.home, project.state)
        return project

    def holding(self, dataset: "Dataset") -> "Project":
        """This project, with the approvals that the dataset goes by."""
        demo = dataset.kind == "demo" and dataset.path is None
        return replace(self, demo=demo, dataset=dataset.name)

    @property
    def results(self) -> Path:
        return self.root / "results"

    @property
    def store(self) -> Path:
        return self.root / "store"

    @property
    def approvals(self) -> Path:
        return self.root / (".earmark-demo" if self.demo else "approvals")

    @property
    def pin(self) -> Path:
        return (self.approvals if self.demo else self.root / "config") / "pin.json"

    @property
    def own_folders(self) -> tuple[Path, ...]:
        """What is never part of a dataset, even when the project lies in the dataset's folder."""
        names = "results", "store", "logs", "corrections", "approvals"
        return *(self.root / name for name in names), self.home

    @property
    def state(self) -> Path:
        """The notes in EARMARK_HOME about this folder, such as the config of its last run."""
        return self.home / "projects" / files.sha256(os.fsencode(self.root))[:32]

    def corrections(self, dataset: str) -> Path:
        """The file of a dataset's corrections."""
        return self.root / "corrections" / f"{dataset}.tsv"

    def prepare(self) -> None:
        """Make the folder ready for a config that was just written, and for git."""
        for name in "last-run", "log":
            self.forget(name)
        path = self.root / ".gitignore"
        before = path.read_bytes() if path.exists() else b""
        listed = {line.strip(b"/* ").decode(errors="replace") for line in before.splitlines()}
        missing = [x for x in _IGNORED if listed.isdisjoint({x.strip("/*"), x.split("/")[1]})]
        if missing:
            lines = [
                "# Made again by Earmark. Commit config/, approvals/ and corrections/.",
                *missing,
            ]
            files.write(
                path, (before + b"\n" if before else b"") + "\n".join([*lines, ""]).encode()
            )

    def recall(self, name: str, **shape: Any) -> dict[str, Any]:
        """A note that `remember` left, or nothing. `shape` gives its keys and their types."""
        path = self.state / f"{name}.json"
        return notes.read(path, "Delete it", {"version": int, **shape}) if path.exists() else {}

    def forget(self, name: str) -> None:
        """Delete a note that `remember` left, if there is one."""
        (self.state / f"{name}.json").unlink(missing_ok=True)

    def remember(self, name: str, note: dict[str, Any]) -> None:
        """Keep a note about this folder in EARMARK_HOME."""
        if self.recall(name) != (note := {"version": 1, **note}):
            permissions.write_private(self.state / f"{name}.json", files.readable(note))
