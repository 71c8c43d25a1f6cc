"""Text files that list the held-out clips, such as Speech Commands' `testing_list.txt`."""

import re
from dataclasses import replace

from earmark import settings
from earmark.corpus.clips import Listing
from earmark.corpus.contents import Contents, IgnoredError, RowError
from earmark.corpus.guess import FILES
from earmark.corpus.names import bare, nfc, stem
from earmark.corpus.search import TEXTS, Fields, Search
from earmark.corpus.split_names import USUAL
from earmark.corpus.table import numbered_lines, read_text

_HELD_OUT = re.compile(r"h[eo]ld.?out", re.IGNORECASE)


def split_of(name: str, contents: Contents) -> str:
    """The split that a file lists, or "" if it is not named as one or is no list of clips."""
    base = stem(name.rpartition("/")[2])
    split = USUAL.of_name(base) or ("test" if _HELD_OUT.search(base) else "")
    if not split or not name.lower().endswith((*TEXTS, ".csv", ".tsv")):
        return ""
    entries = [entry.replace("\\", "/") for _, entry in _entries(contents.head(name))[:50]]
    named = sum(entry.rpartition("/")[2] in contents.by_name for entry in entries)
    return split if 2 * named > len(entries) else ""


def recognise(search: Search) -> Fields:
    """One list for each split. If only validation clips are held out, they become the test."""
    found = {name: split for name in search.unused if (split := split_of(name, search.contents))}
    lists = {split: name for name, split in sorted(found.items())}
    if len(lists) < len(found) or lists.keys() <= {"train"}:
        why = "It lists clips, but there must be one list for test or val, and at most one a split."
        search.why |= dict.fromkeys(found, why)
        return {}
    if "test" not in lists:
        lists["test"] = lists.pop("val")
        search.notes.append(f"There is no list of test clips, so {lists['test']} serves as one.")
    search.unused -= found.keys()
    return {"lists": {split: lists[split] for split in ("train", "val", "test") if split in lists}}


def apply(listing: Listing, dataset: settings.Dataset, contents: Contents) -> None:
    """Give each clip the split of the list that names its file, whatever split it had."""
    lists = {split: name for split, name in dataset.lists if name}
    if not lists:
        return
    splits: dict[str, str] = {}
    for split, name in lists.items():
        for number, entry in _entries(read_text(contents.path(name), dataset.encoding)):
            try:
                other = splits.setdefault(contents.closest(entry, name), split)
                if other != split:
                    raise RowError(f"{entry!r} is also in {lists[other]}. Keep one of the two.")
            except IgnoredError:
                continue
            except RowError as error:
                listing.problems.append(f"{name} row {number}: {error}")
    rest = "" if "train" in lists else "train"
    clips = [replace(clip, split=splits.get(clip.path, rest)) for clip in listing.clips]
    listing.leave_out({clip.path for clip in clips if not clip.split}, "in none of dataset.lists")
    listing.clips = [clip for clip in clips if clip.split]


def _entries(text: str) -> list[tuple[int, str]]:
    """The paths with their line numbers, less comments and a header."""
    lines = [(at, nfc(line.strip().rstrip(",;").strip('"'))) for at, line in numbered_lines(text)]
    lines = [(at, line) for at, line in lines if not line.startswith("# ")]
    return lines[1:] if lines and bare(lines[0][1]) in FILES else lines
