"""What `earmark init` knows while the layouts look at a folder."""

import re
from dataclasses import dataclass, field
from typing import Any

from earmark.corpus.contents import Contents
from earmark.corpus.names import ARRAYS, AUDIO, stem
from earmark.corpus.table import JSON, UNREAD, WORKBOOKS

TABLES = (".csv", ".tsv", ".jsonl", ".ndjson", *WORKBOOKS, *UNREAD)
TEXTS = (".txt", ".lab", ".lst", ".list", ".tab", ".dat", ".scp")

_OTHER_LABEL_FILES = (
    ".textgrid",
    ".eaf",
    ".rttm",
    ".jams",
    ".svl",
    ".ann",
    ".arff",
    ".ctm",
    ".stm",
)
_MAY_BE_LABELS = (*TEXTS, *JSON, ".xml", ".yaml", ".yml", ".mat")
_PAPERWORK = re.compile(
    r"read_?me|licen[cs]e|copying|credits|attribution|citation|changelog|checksum|(md5|sha\d+)sum",
    re.IGNORECASE,
)
_SAYS_LABELS = re.compile(r"label|annotation|selections|ground_?truth|metadata", re.IGNORECASE)

Fields = dict[str, Any]
"""Settings of the `dataset` section, by name."""


@dataclass(frozen=True)
class Hints:
    """What the user said on the command line. A `group` of `none` says that no column is one."""

    pattern: str | None = None
    file: str | None = None
    label: str | None = None
    group: str | None = None
    start: str | None = None
    end: str | None = None
    background: str | None = None
    ignore: tuple[str, ...] = ()
    encoding: str = "utf-8"
    sheet: str | None = None


@dataclass
class Search:
    """A layout takes the files that it uses out of `unused`, and says in `why` what it cannot use.

    `named` is the table that the user passed in place of a folder.
    """

    contents: Contents
    hints: Hints
    unused: set[str]
    named: str | None = None
    why: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @property
    def candidates(self) -> list[str]:
        """The files that may give the labels."""
        return [self.named] if self.named else sorted(self.unused)


def label_files(contents: Contents) -> set[str]:
    """Every table, list and label file in the folder: all that may say something about a clip."""
    others = contents.on_disk.keys() - contents.samples.keys()
    return {name for name in others if _may_hold_labels(name, contents)}


def _may_hold_labels(name: str, contents: Contents) -> bool:
    base = name.rpartition("/")[2].lower()
    if base.endswith(TABLES + _OTHER_LABEL_FILES):
        return True
    if _PAPERWORK.search(base) or not (base.endswith(_MAY_BE_LABELS) or base == stem(base)):
        return False
    if contents.namesake(name) or _SAYS_LABELS.search(base):
        return True
    if base.endswith((".yaml", ".yml")):  # It may be Earmark's own config.
        return False
    lines = contents.head(name).strip().splitlines()[:100]
    if base.endswith((".json", ".xml")):
        return any(_is_about_clips(line, contents, by_stem=False) for line in lines)
    return 2 * sum(_is_about_clips(line, contents) for line in lines) >= max(len(lines), 1)


def _is_about_clips(line: str, contents: Contents, by_stem: bool = True) -> bool:
    """Whether a line names a clip, or starts with two times."""
    words = re.split(r"""[\s,;|"'<>:/\\]+""", line.strip())
    return (
        any(word.lower().endswith(AUDIO + ARRAYS) for word in words)
        or any(word in contents.by_name and (by_stem or not word.isdigit()) for word in words)
        or re.match(r"\s*[\d.,]+\s+[\d.,]+\s", line) is not None
    )
