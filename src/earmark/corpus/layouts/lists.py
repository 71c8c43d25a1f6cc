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
    single = [entry for entry in entries if not re.search("[,;\t]", entry)]
    named = sum(entry.rpartition("/")[2] in contents.by_name for entry in single)
    return split if 2 * named > len(entries) else ""


def recognise(search: Search, listing: Listing) -> Fields:
    """One list of labelled clips for each split. A list for val stands in for a missing test."""
    contents, found = search.contents, {}
    labelled = {clip.path for clip in listing.clips}
    for name in sorted(search.unused):
        if not (split := split_of(name, contents)):
            continue
        bases = (
            entry.replace("\\", "/").rpartition("/")[2]
            for _, entry in _entries(contents.head(name))
        )
        if listing.has_own_split:
            search.why[name] = f"{name} lists clips, but the dataset has a split already."
        elif any(labelled.intersection(contents.by_name.get(base, ())) for base in bases):
            found[name] = split
        else:
            search.why[name] = f"{name} lists clips that have no labels."
    lists = {split: name for name, split in sorted(found.items())}
    if len(lists) < len(found) or lists.keys() <= {"train"}:
        why = "There must be one list for test or val, and at most one for each split."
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
