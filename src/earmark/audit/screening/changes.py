"""What has changed since an approval, sorted by what screening can do about it."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from earmark.audit.mixture import LEAST_RATE
from earmark.audit.screening.reasons import Reason
from earmark.trust.manifest import Sample

FEW_LOST = 2  # clips, which a class may lose however small it is


class Changed(NamedTuple):
    """A clip as it is now, and as it was approved. One that was added or removed lacks either."""

    now: Sample | None
    was: Sample | None

    @property
    def same_sound(self) -> bool:
        """Whether the audio is the approved one, or gives the same features."""
        now, was = self
        return bool(
            now
            and was
            and (now.audio_sha256 == was.audio_sha256 or now.feature_sha256 == was.feature_sha256)
        )

    @property
    def kind(self) -> Literal["added", "removed", "replaced", "relabelled", "kept"]:
        if not (self.now and self.was):
            return "added" if self.now else "removed"
        if not self.same_sound:
            return "replaced"
        return "kept" if self.now.label == self.was.label else "relabelled"


def follow(approved: Sequence[Sample], now: Sequence[Sample]) -> list[Changed]:
    """Each approved clip, in their order, and then each added clip.

    A clip is followed by its id or else by its features. So a file that has moved to another
    class's folder is a relabelled clip.
    """
    by_id, old = {each.id: each for each in now}, {each.id for each in approved}
    arrived = defaultdict(list)
    for each in now:
        if each.id not in old:
            arrived[each.feature_sha256].append(each)
    found = []
    for was in approved:
        successor = by_id.get(was.id)
        if successor is None and (twins := arrived.get(was.feature_sha256)):
            twins.remove(successor := min(twins, key=lambda each: each.label != was.label))
        found.append(Changed(successor, was))
    return found + [Changed(each, None) for each in sorted(s for v in arrived.values() for s in v)]


def counts(changes: Sequence[Changed]) -> dict[str, int]:
    """How many clips have changed in each way. One clip may count in several."""
    kinds = Counter(each.kind for each in changes)
    both = [(each.now, each.was, each.same_sound) for each in changes if each.now and each.was]
    return {
        **{kind: kinds[kind] for kind in ("added", "removed", "relabelled", "replaced")},
        "renamed": sum(now.id != was.id for now, was, _ in both),
        "rewritten": sum(same and now.audio_sha256 != was.audio_sha256 for now, was, same in both),
        "moved": sum(now.split != was.split for now, was, _ in both),
        "regrouped": sum(was.group not in (None, now.group) for now, was, _ in both),
        "features": sum(
            same and now.feature_sha256 != was.feature_sha256 for now, was, same in both
        ),
    }


def beyond_sound(changes: Sequence[Changed]) -> Iterator[Reason]:
    """The changes that can do harm although every label fits its sound."""
    counted = counts(changes)
    approved = [(each.was, each) for each in changes if each.was]
    had = Counter((was.label, was.split) for was, _ in approved)
    lost = Counter((was.label, was.split) for was, each in approved if _leaves_its_class(each))
    if losses := [
        {"label": label, "split": split, "clips": count, "of": had[label, split]}
        for (label, split), count in lost.most_common()
        if count >= LEAST_RATE * had[label, split] and count > min(FEW_LOST, had[label, split] / 2)
    ]:
        yield Reason("lost", "unsure", {"losses": losses})
    for kind in "moved", "regrouped", "features":
        if counted[kind]:
            yield Reason(kind, "unsure", {"clips": counted[kind]})


def _leaves_its_class(change: Changed) -> bool:
    return not (change.now and change.was and change.now.label == change.was.label)
