"""What every layout returns: the clips that it found, and what it has to say about the rest."""

from collections.abc import Collection
from dataclasses import dataclass, field

from earmark.errors import counted
from earmark.features.recording import Span


@dataclass(frozen=True, slots=True)
class Clip:
    """`id` is the relative POSIX path in NFC, and `file` is that path as it is spelled on disk.

    A segment has a `span`, and its id ends with it. `split` is set only where the dataset brings
    its own. `row` says where a segment is annotated, for messages.
    """

    id: str
    file: str
    label: str
    group: str = ""
    split: str = ""
    span: Span | None = None
    row: str = field(default="", compare=False)

    @property
    def path(self) -> str:
        """The id of the file that holds the clip."""
        return self.id.rpartition("#t=")[0] if self.span else self.id


@dataclass
class Listing:
    """Clips in id order. Each of `problems` stops the run; `notes` are only shown.

    `eventless` holds, with no label, the recordings that are annotated as having no event.
    """

    clips: list[Clip] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    eventless: list[Clip] = field(default_factory=list)

    @property
    def has_own_split(self) -> bool:
        """Whether the dataset itself says which clips are for training and which for testing."""
        return any(clip.split for clip in self.clips)

    def leave_out(self, names: Collection[str], why: str, what: str = "file") -> None:
        """Note how many files or clips are not used, with an example and the reason."""
        if names:
            self.notes.append(
                f"Left out {counted(len(names), what)}, such as {min(names)!r}: {why}."
            )
