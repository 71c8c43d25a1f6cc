"""Approval policy: when the data on disk may be used, and when it may be approved."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from earmark.corpus import corrections, reading, source
from earmark.corpus.clips import Listing
from earmark.corpus.corrections import Corrections
from earmark.dataset.ingest import SPLIT_SETTINGS, Ingested, ingest
from earmark.errors import InputError, IntegrityError, RootMismatchError, bullets, counted
from earmark.settings import Settings
from earmark.trust import gate, manifest, proposals, screenings
from earmark.trust.entries import Approval
from earmark.trust.ledger import Ledger
from earmark.trust.manifest import Sample
from earmark.trust.memo import Memo
from earmark.trust.store import Store

TO_COMMIT = "Commit config/pin.json and approvals/."


def delivered(ledger: Ledger, settings: Settings) -> tuple[Listing, Corrections]:
    """The clips as the dataset's own files give them, and the corrections to lay over those."""
    project, dataset = ledger.project, settings.dataset
    folder = source.folder(project, dataset)
    listing = reading.read(dataset, settings.split, folder, project.own_folders)

    def approved_audio() -> dict[str, str]:
        history = ledger.history(dataset.name)[-1:]
        return {s.id: s.audio_sha256 for each in history for s in ledger.samples(each)}

    return listing, corrections.load(
        project.corrections(dataset.name), listing, folder, approved_audio
    )


def data_now(ledger: Ledger, settings: Settings, threads: int, write: bool = True) -> Ingested:
    """The dataset as it is on disk, corrected, in the form that a new approval would sign.

    Approved clips keep their splits. Only `write` stores new features.
    """
    folder, (listing, fixes) = (
        source.folder(ledger.project, settings.dataset),
        delivered(ledger, settings),
    )
    corrections.apply(listing, fixes, folder)
    memo, kept = Memo(Store(ledger.project.store), ledger), _approved_splits(ledger, settings)
    found = ingest(listing, folder, settings, kept, memo, threads, write)
    groups = {clip.id: clip.group for clip in found.listing.clips}
    return replace(found, samples=[each._replace(group=groups[each.id]) for each in found.samples])


def as_covered(samples: Sequence[Sample], approval: Approval | None) -> list[Sample]:
    """The samples with just the fields that the approval commits to."""
    older = approval and not approval.covers_groups
    return manifest.without_groups(samples) if older else list(samples)


def _approved_splits(ledger: Ledger, settings: Settings) -> dict[str, str]:
    approval, now = ledger.latest(settings.dataset.name), settings.flat(*SPLIT_SETTINGS)
    if approval is None or any(approval.settings.get(key) != now[key] for key in now):
        return {}
    return {sample.id: sample.split for sample in ledger.samples(approval)}


def require_usable(found: Ingested, settings: Settings, done: str = "approved or trained") -> None:
    """Raise, with all of the dataset's problems, if it has any."""
    if problems := found.listing.problems:
        raise InputError(
            f"Dataset '{settings.dataset.name}' has {counted(len(problems), 'problem')}, so "
            f"nothing was {done}:\n{bullets(problems, most=200)}"
        )


def usable_data(ledger: Ledger, settings: Settings, threads: int) -> Ingested:
    """`data_now`, in the form of the approval that it must match.

    Problems raise: as a mismatch, if approved data has changed.
    """
    name = settings.dataset.name
    if ledger.pin and not ledger.latest(name):
        ledger.in_force(name)  # There is no second first use, so that raises.
    elif not ledger.pin:
        _require_first_use(ledger, settings)
    found = data_now(ledger, settings, threads)
    found = replace(found, samples=as_covered(found.samples, ledger.latest(name)))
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


def _require_first_use(ledger: Ledger, settings: Settings) -> None:
    if reason := ledger.why_not_new():
        raise IntegrityError(reason)
    if not settings.trust.first_use:
        raise IntegrityError(
            f"Dataset '{settings.dataset.name}' has no approval, and trust.first_use is false. "
            "Review it with `earmark approve`, or take one with `earmark log import`."
        )


def approve_first_use(
    ledger: Ledger, settings: Settings, samples: Sequence[Sample], made_with: dict[str, Any]
) -> list[str]:
    """Approve the data of a project that has never had a pin, and return the words that say so."""
    with ledger.files.locked():
        ledger.reload()
        if ledger.pin:
            return []
        _require_first_use(ledger, settings)
        name = settings.dataset.name
        screened = screenings.recall(ledger, name, manifest.root(samples))
        entry = proposals.approve(ledger, name, samples, "first use", made_with, screened)
    approval = entry.approval
    return [
        f"First use: approved dataset '{name}' as it is now, {approval.size:,} clips with root "
        f"{approval.root}.",
        *([f"It was {screened.describe()}."] if screened else []),
        "From here on, any change needs `earmark approve`."
        + ("" if ledger.project.demo else f" {TO_COMMIT}"),
    ]


def is_approved(ledger: Ledger, dataset: str, found: Ingested) -> bool:
    """Whether the approval in force has all that a new one would."""
    old = ledger.latest(dataset)
    if old is None or ledger.is_revoked(old) or dataset not in ledger.datasets():
        return False
    return (old.root, old.probe) == (manifest.root(found.samples), found.made_with["probe"])


def wanted_quorum(ledger: Ledger, settings: Settings) -> int | None:
    """The quorum that the config states, if it is not the one in force."""
    stated = "quorum" in settings.trust.model_fields_set and ledger.pin
    differs = settings.trust.quorum != ledger.log.curators.quorum
    return settings.trust.quorum if stated and differs else None


def quorum_notes(ledger: Ledger, settings: Settings) -> list[str]:
    """A sentence, if the config asks for another quorum than the log has."""
    if (wanted := wanted_quorum(ledger, settings)) is None:
        return []
    curators = ledger.log.curators
    step = "`earmark approve` proposes the change."
    if wanted > len(curators.by_name):
        step = f"It takes {wanted} curators: add them with `earmark curators add`. Then {step}"
    return [f"trust.quorum is {wanted}, but the quorum in force is {curators.quorum}. {step}"]
