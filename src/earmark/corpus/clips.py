"""What every reader returns: the clips that it found, and what it has to say about the rest."""

from collections.abc import Collection
from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Clip:
    """`id` is the relative POSIX path in NFC, and `file` is that path as it is spelled on disk.

    `split` is set only where the dataset's own table gives one.
    """

    id: str
    file: str
    label: str
    group: str = ""
    split: str = ""


@dataclass
class Listing:
    """Clips in id order. Each of `problems` stops the run; `notes` are only shown."""

    clips: list[Clip] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def leave_out(self, names: Collection[str], why: str) -> None:
        if names:
            files = "1 file" if len(names) == 1 else f"{len(names):,} files"
            self.notes.append(f"Left out {files}, such as {min(names)!r}: {why}.")
