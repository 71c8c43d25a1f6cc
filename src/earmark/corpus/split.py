"""Which clips are related, and which of train, val and test each clip belongs to."""

from collections import Counter, defaultdict
from collections.abc import Container, Mapping, Sequence

from earmark.corpus.balance import PERCENT, deal
from earmark.corpus.clips import Clip
from earmark.settings import Split


def relatives(clips: Sequence[Clip], *hashes: Mapping[str, str]) -> dict[str, str]:
    """Each clip's family: the smallest id that shared groups or equal hashes connect it to.

    Each of `hashes` gives one sort of hash by clip id, such as of the bytes or of the features.
    """
    parent = {clip.id: clip.id for clip in clips}

    def root(name: str) -> str:
        while parent[name] != name:
            parent[name] = parent[parent[name]]
            name = parent[name]
        return name

    first: dict[tuple[int, str], str] = {}
    for clip in clips:
        for bond in enumerate((clip.group, *(each.get(clip.id, "") for each in hashes))):
            if bond[1] and first.setdefault(bond, clip.id) != clip.id:
                low, high = sorted((root(first[bond]), root(clip.id)))
                parent[high] = low
    return {name: root(name) for name in parent}


def assign(
    clips: Sequence[Clip], family: Mapping[str, str], settings: Split, kept: Mapping[str, str]
) -> dict[str, str]:
    """Each clip's split: its own, or else the approved one in `kept`, or else a new one."""
    unit = family if settings.method == "grouped" else {clip.id: clip.id for clip in clips}
    splits = {clip.id: clip.split or kept.get(clip.id, "") for clip in clips}
    # Where a family already spans splits, newcomers go to the earliest, never leaking into test.
    homes = {
        unit[name]: split for split in reversed(PERCENT) for name in splits if splits[name] == split
    }
    placed: Counter[tuple[str, str]] = Counter()
    free: defaultdict[str, dict[str, int]] = defaultdict(dict)
    for clip in clips:
        if split := splits[clip.id] or homes.get(unit[clip.id]):
            placed[clip.label, split] += 1
        else:
            content = free[unit[clip.id]]
            content[clip.label] = content.get(clip.label, 0) + 1
    contents = {name: tuple(sorted(content.items())) for name, content in free.items()}
    homes |= deal(contents, placed, settings.seed)
    return {name: split or homes[unit[name]] for name, split in splits.items()}


def split_problems(clips: Sequence[Clip], splits: Mapping[str, str]) -> list[str]:
    """Why a model could not be trained and tested on every class, if it could not."""
    classes = defaultdict(list)
    for clip in clips:
        classes[clip.label].append(clip)
    problems = []
    if len(classes) < 2:
        found = f"only the class {next(iter(classes))!r}" if classes else "no usable clips"
        problems.append(f"The dataset has {found}. A classifier needs at least two classes.")
    for label, members in sorted(classes.items()):
        reached = {splits[clip.id] for clip in members}
        if absent := [split for split in ("train", "test") if split not in reached]:
            problems.append(
                f"Class {label!r} has no clip in {' or '.join(absent)}: {_why(members)}"
            )
    return problems


def _why(members: Sequence[Clip]) -> str:
    if len(members) == 1:
        return f"its only clip is {members[0].id!r}. Add clips, or see dataset.classes."
    if all(clip.split for clip in members):
        return "the dataset's own split puts none there. Correct that, or split.values."
    if members[0].group and len({clip.group for clip in members}) == 1:
        return (
            f"its {len(members):,} clips are all in the group {members[0].group!r}. "
            "Add clips from another group, or set split.method to clips."
        )
    return (
        f"its {len(members):,} clips are tied together by shared groups, identical audio or an "
        "approved split. Add unrelated clips, change split.seed, or set split.method to clips."
    )


def related_share(
    splits: Mapping[str, str], family: Mapping[str, str], ungrouped: Container[str] = ()
) -> float | None:
    """The share of test clips that have a relative in train.

    It is None if that is not known: a clip with no group may have relatives that nothing shows.
    """
    trained = {family[name] for name, split in splits.items() if split == "train"}
    related = {name: family[name] in trained for name, split in splits.items() if split == "test"}
    if not related or any(name in ungrouped and not known for name, known in related.items()):
        return None
    return sum(related.values()) / len(related)
