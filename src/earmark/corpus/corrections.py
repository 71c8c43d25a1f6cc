"""Reviewed changes to a dataset, laid over it so that its own files stay as they were delivered."""

import csv
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from earmark import files, tsv
from earmark.corpus import decisions
from earmark.corpus.clips import Clip, Listing
from earmark.errors import InputError, bullets, counted

_HEADERS = {
    "# earmark corrections 1": ["id", "action", "label"],
    "# earmark corrections 2": ["id", "action", "label", "delivered_label", "audio_sha256"],
}


class Correction(NamedTuple):
    """It holds only for the audio and the label that the reviewer judged."""

    label: str | None  # None drops the clip
    delivered_label: str
    audio_sha256: str


Corrections = Mapping[str, Correction]
"""By clip id."""


def dump(corrections: Corrections) -> bytes:
    """The corrections' file, in the latest version."""
    *_, (version, columns) = _HEADERS.items()
    rows = ([name, "relabel" if c.label else "drop", *c] for name, c in sorted(corrections.items()))
    return f"{version}\n".encode() + tsv.dump_cells(columns, rows)


def _hasher(folder: Path) -> Callable[[str], str]:
    """Hashes each file under the folder once. A file that cannot be read has the hash ""."""

    @cache
    def hashed(file: str) -> str:
        with suppress(OSError):
            return files.sha256_file(folder / file)
        return ""

    return hashed


def load(
    path: Path, listing: Listing, folder: Path, approved_audio: Callable[[], Mapping[str, str]]
) -> dict[str, Correction]:
    """The corrections in the file. `listing` has the clips in `folder` as they were delivered.

    A file of version 1 is written again, bound to today's labels and to the approved audio.
    """
    if not path.exists():
        return {}
    try:
        (version,), header, *rows = filter(None, tsv.load_cells(path.read_bytes()))
        if header != _HEADERS[version] or any(len(row) != len(header) for row in rows):
            raise ValueError
        found = {name: ({"relabel": to, "drop": None}[act], *rest) for name, act, to, *rest in rows}
    except (ValueError, KeyError, csv.Error):
        raise InputError(
            f"{path} is not as `earmark repair` wrote it. Restore it, or delete it and start over."
        ) from None
    if len(header) > 3:
        return {name: Correction._make(cells) for name, cells in found.items()}
    audio, hashed = approved_audio(), _hasher(folder)
    bound = {
        clip.id: Correction(found[clip.id][0], clip.label, audio.get(clip.id) or hashed(clip.file))
        for clip in listing.clips
        if clip.id in found
    }
    if not listing.problems:  # A clip that is missing just now must not lose its correction.
        with suppress(PermissionError):
            files.write(path, dump(bound))
    return bound


def stale(listing: Listing, corrections: Corrections, folder: Path) -> dict[str, str]:
    """By clip id, why a correction no longer applies. `listing` is as delivered."""
    hashed, found = _hasher(folder), {}
    for clip in listing.clips:
        if (fix := corrections.get(clip.id)) and (
            change := _change(clip, fix.delivered_label, fix.audio_sha256, hashed)
        ):
            found[clip.id] = change
    return found


def _change(clip: Clip, label: str, audio: str, hashed: Callable[[str], str]) -> str:
    """How the clip differs from the delivered label and the audio that were reviewed, or ""."""
    if clip.label != label:
        return f"{clip.id} is now delivered as {clip.label!r}, not {label!r}"
    return f"{clip.id} has other audio than was reviewed" if hashed(clip.file) != audio else ""


def apply(listing: Listing, corrections: Corrections, folder: Path) -> None:
    """Relabel and drop the listing's clips, and name in its notes each correction that is stale."""
    changed, clips, applied = stale(listing, corrections, folder), [], 0
    for clip in listing.clips:
        if clip.id in changed or (fix := corrections.get(clip.id)) is None:
            clips.append(clip)
        else:
            applied += 1
            clips += [replace(clip, label=fix.label)] if fix.label else []
    listing.clips = clips
    if applied:
        listing.notes.append(
            f"Corrections from `earmark repair` apply to {counted(applied, 'clip')}."
        )
    if reasons := list(changed.values()):
        listing.notes.append(
            "These corrections are stale, and do not apply. Review the clips, and give "
            f"`earmark repair` a new action or `undo`:\n{bullets(reasons, most=len(reasons))}"
        )


def review(
    path: Path, listing: Listing, folder: Path, earlier: Corrections
) -> dict[str, Correction]:
    """`earlier` with a reviewer's decisions, from a table however a spreadsheet saved it."""
    repaired = {name: fix.label for name, fix in earlier.items()}
    hashed, decided = _hasher(folder), decisions.read(path, listing, repaired)
    if changed := [
        f"Row {each.row}: {change}. Review it again, or remove the row."
        for each in decided
        if each.label != each.clip.label and (change := _since_review(each, hashed))
    ]:
        raise InputError(f"{path} was not applied:\n{bullets(changed)}")
    after = dict(earlier)
    for each in decided:
        after.pop(each.clip.id, None)
        if each.label != each.clip.label:
            after[each.clip.id] = Correction(each.label, each.clip.label, hashed(each.clip.file))
    return after


def _since_review(decision: decisions.Decision, hashed: Callable[[str], str]) -> str:
    """How the clip has changed since the review, as far as the table says what was reviewed."""
    clip = decision.clip
    label, audio = decision.delivered_label, decision.audio_sha256
    return _change(clip, label or clip.label, audio or hashed(clip.file), hashed)
