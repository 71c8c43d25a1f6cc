"""From the labels as written to the classes: dataset.classes, and cells with several labels."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace

from earmark.corpus.clips import Listing
from earmark.corpus.names import folded, nfc, some
from earmark.errors import nearest

_LIST = re.compile(r"""[\[({]\s*(['"].*['"]|[\d\s,]+)\s*[\])}]""")


def parts(label: str) -> list[str]:
    """What a cell would hold if it were a list."""
    inside = _LIST.fullmatch(label)
    pieces = re.split(r"[,;|]", inside[1] if inside else label)
    return [part for piece in pieces if (part := piece.strip().strip("'\""))]


def several(labels: Collection[str]) -> set[str]:
    """The labels that are lists of labels, judged by whether their parts occur elsewhere.

    A comma alone proves nothing: AudioSet has one class named `Chirp, tweet`.
    """
    pieces = {label: {folded(part) for part in parts(label)} for label in labels}
    alone = {part for each in pieces.values() if len(each) == 1 for part in each}
    seen = Counter(part for each in pieces.values() for part in each)
    return {
        label
        for label, each in pieces.items()
        if len(each) > 1
        and (
            _LIST.fullmatch(label)
            or each & alone
            or sum(seen[part] > 1 for part in each) > (1 if ", " in label else 0)
        )
    }


def unknown(classes: Collection[str], labels: Collection[str]) -> list[str]:
    """A problem for each entry of dataset.classes that is none of `labels`, nor part of one."""
    known = {*labels, *(part for label in labels for part in parts(label))}
    return [
        f"dataset.classes has {label!r}, which is no label here. {nearest(label, labels)}"
        for label in classes
        if nfc(label) not in known
    ]


def choose(listing: Listing, classes: Mapping[str, str | None], from_cells: bool) -> None:
    """Rename, merge and leave out. Labels `from_cells` may be lists; a folder's name never is."""
    chosen = {nfc(label): to and nfc(to) for label, to in classes.items()}
    labels = {clip.label for clip in listing.clips}
    lists = several(labels) - chosen.keys() if from_cells else set()
    for label in sorted(lists):
        merged = {classes.get(part, part) for part in parts(label)}
        if len(merged) == 1:
            chosen[label] = merged.pop()
    if not chosen and not lists:
        return
    kept, unwanted, mixed = [], defaultdict(list), []
    for clip in listing.clips:
        if clip.label in lists and clip.label not in chosen:
            mixed.append(clip)
        elif to := chosen.get(clip.label, clip.label):
            kept.append(replace(clip, label=to))
        else:
            unwanted[clip.label].append(clip.id)
    listing.clips = kept
    if unwanted:
        shown = some(sorted(unwanted))
        names = [name for each in unwanted.values() for name in each]
        listing.leave_out(names, f"dataset.classes leaves out {shown}", "clip")
    if mixed:
        why = (
            f"they have several labels, as in {min(mixed, key=lambda clip: clip.id).label!r}. "
            "To keep them, give such a cell one class under dataset.classes"
        )
        listing.leave_out([clip.id for clip in mixed], why, "clip")
