"""Approval policy: when the data on disk may be used, and when it may be approved."""

from collections.abc import Sequence
from typing import Any

from earmark.corpus import corrections, reading, source
from earmark.dataset.ingest import SPLIT_SETTINGS, Ingested, ingest
from earmark.errors import InputError, IntegrityError, RootMismatchError, bullets
from earmark.settings import Settings
from earmark.trust import gate
from earmark.trust.ledger import Ledger
from earmark.trust.manifest import Sample
from earmark.trust.memo import Memo
from earmark.trust.store import Store


def data_now(ledger: Ledger, settings: Settings, threads: int, write: bool = True) -> Ingested:
    """The dataset as it is on disk, with its corrections. Approved clips keep their splits."""
    project, dataset = ledger.project, settings.dataset
    folder = source.folder(project, dataset)
    listing = reading.read(dataset, settings.split, folder, project.own_folders)
    corrections.apply(listing, corrections.load(project.corrections(dataset.name)))
    memo = Memo(Store(project.store), ledger)
    return ingest(
        listing, folder, settings, _approved_splits(ledger, settings), memo, threads, write
    )


def _approved_splits(ledger: Ledger, settings: Settings) -> dict[str, str]:
    approval, now = ledger.latest(settings.dataset.name), settings.flat(*SPLIT_SETTINGS)
    if approval is None or any(approval.settings.get(key, now[key]) != now[key] for key in now):
        return {}
    return {sample.id: sample.split for sample in ledger.samples(approval)}


def require_usable(found: Ingested, settings: Settings) -> None:
    if problems := found.listing.problems:
        count = f"{len(problems):,} problem{'s' * (len(problems) > 1)}"
        raise InputError(
            f"Dataset '{settings.dataset.name}' has {count}, so nothing was approved or trained:\n"
            + bullets(problems, most=200)
        )


def usable_data(ledger: Ledger, settings: Settings, threads: int) -> Ingested:
    """As `data_now`, but problems raise: as a mismatch, if approved data has changed."""
    name = settings.dataset.name
    moved = settings.trust.first_use and ledger.follow_move()
    if ledger.approved_elsewhere():
        ledger.in_force(name)  # This is no first use, so that raises.
    found = data_now(ledger, settings, threads)
    if moved:
        found.listing.notes.append("This project was moved or copied, and keeps its approvals.")
    try:
        require_usable(found, settings)
    except InputError as problems:
        try:
            if ledger.latest(name):
                gate.check(ledger, name, found.samples, found.made_with)
        except RootMismatchError as mismatch:
            raise RootMismatchError(f"{mismatch}\n{problems}") from None
        raise
    return found


def approve_first_use(
    ledger: Ledger, settings: Settings, samples: Sequence[Sample], made_with: dict[str, Any]
) -> str | None:
    """Approve a dataset that this project has never seen, and return the words that say so."""
    name = settings.dataset.name
    if ledger.latest(name):
        return None
    if not settings.trust.first_use:
        raise IntegrityError(
            f"Dataset '{name}' has no approval, and trust.first_use is false. "
            "Review it with `earmark approve`, or take one with `earmark log import`."
        )
    _refuse_renamed(ledger, name, samples)
    approval = ledger.approve(name, samples, "first use", made_with)
    return (
        f"First use: approved dataset '{name}' as it is now, {approval.size:,} clips with root "
        f"{approval.root}. From here on, any change needs `earmark approve`."
    )


def _refuse_renamed(ledger: Ledger, name: str, samples: Sequence[Sample]) -> None:
    """A new name for approved clips is no first use, unless their labels and audio are the same."""
    audio, labelled = (
        {s.audio_sha256 for s in samples},
        {(s.audio_sha256, s.label) for s in samples},
    )
    twins = {}
    for approval in {each.dataset: each for each in ledger.approvals}.values():
        known = ledger.samples(approval)
        if 2 * sum(sample.audio_sha256 in audio for sample in known) > len(samples):
            twins[approval.dataset] = {(s.audio_sha256, s.label) for s in known}
    if twins and labelled not in twins.values():
        raise IntegrityError(
            f"Dataset '{name}' is mostly the clips approved as '{min(twins)}', but its clips or "
            f"labels differ, so this is no first use. Set dataset.name back to '{min(twins)}', "
            "which corrections also go by, or review it with `earmark approve`."
        )
