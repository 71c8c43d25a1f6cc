"""The approved clips as screening's reference, which is fitted once and kept in the memo."""

from collections.abc import Sequence

from earmark.audit.screening.changes import Changed
from earmark.audit.screening.reference import Reference
from earmark.dataset.access import ClipData
from earmark.experiments.descriptions import Embeddings
from earmark.progress import log
from earmark.trust.manifest import Sample


def usable(data: ClipData, changes: Sequence[Changed]) -> list[tuple[Sample, Changed]]:
    """The approved clips that can still be read, each with its approved label, split and group.

    One whose audio is gone counts while the store has its features, unless an encoder needs audio.
    """
    found = []
    for change in changes:
        now, was = change
        if now and was and change.same_sound:
            group = now.group if was.group is None else was.group
            found.append((now._replace(label=was.label, split=was.split, group=group), change))
        elif was and was.feature_sha256 in data.features and not data.settings.audit.encoder:
            found.append((was, change))
    return found


def fitted(data: ClipData, encoder: str | None) -> Reference:
    """The reference of all of the data's samples. `encoder` is the digest of `audit.encoder`."""
    samples = data.samples
    labels, groups = [each.label for each in samples], data.groups(samples)

    def compute() -> bytes:
        log.info(f"Describing the {len(samples):,} approved clips. That is done once.")
        encoded = Embeddings.compute(data).values if encoder else None
        return Reference.fit(data.bank.select(samples), labels, groups, encoded).dump()

    clips = [(each.feature_sha256, each.audio_sha256 if encoder else "") for each in samples]
    key = {"clips": clips, "labels": labels, "groups": groups, "encoder": encoder}
    return Reference.load(data.memo.once(compute, **key, name=data.settings.audit.encoder))
