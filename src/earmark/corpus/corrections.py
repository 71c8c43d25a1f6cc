"""Reviewed changes to a dataset, laid over it so that its own files stay as they were delivered."""

import csv
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from earmark import files, tsv
from earmark.corpus.clips import Listing
from earmark.corpus.names import folded, nfc
from earmark.corpus.table import open_table
from earmark.errors import InputError, bullets, counted, nearest

_HEADERS = {
    "# earmark corrections 1": ["id", "action", "label"],
    "# earmark corrections 2": ["id", "action", "label", "delivered_label", "audio_sha256"],
}
_ACTIONS = "drop", "keep", "relabel", "undo"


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


def apply(listing: Listing, corrections: Corrections, folder: Path) -> None:
    """Relabel and drop the listing's clips, and name in its notes each correction that is stale."""
    hashed, clips, stale, applied = _hasher(folder), [], [], 0
    for clip in listing.clips:
        if (fix := corrections.get(clip.id)) is None:
            clips.append(clip)
        elif clip.label != fix.delivered_label:
            stale.append(
                f"{clip.id} is now delivered as {clip.label!r}, not {fix.delivered_label!r}"
            )
            clips.append(clip)
        elif hashed(clip.file) != fix.audio_sha256:
            stale.append(f"{clip.id} has other audio than was reviewed")
            clips.append(clip)
        else:
            applied += 1
            clips += [replace(clip, label=fix.label)] if fix.label else []
    listing.clips = clips
    if applied:
        listing.notes.append(
            f"Corrections from `earmark repair` apply to {counted(applied, 'clip')}."
        )
    if stale:
        listing.notes.append(
            "These corrections are stale, and do not apply. Review the clips, and give "
            f"`earmark repair` a new action or `undo`:\n{bullets(stale, most=len(stale))}"
        )


def review(
    path: Path, listing: Listing, folder: Path, earlier: Corrections
) -> dict[str, Correction]:
    """`earlier` with a reviewer's decisions, from a table however a spreadsheet saved it."""
    try:
        table = open_table(path, ("id", "action", "suggested"), "utf-8", None)
    except InputError as error:  # The dataset's settings do not apply to this table.
        raise InputError(
            re.sub(", or set dataset.encoding.*", ", or as xlsx.", str(error))
        ) from None
    header = [folded(name) for name in table.header]
    if missing := [name for name in ("id", "action") if name not in header]:
        raise InputError(f"{path} has no '{missing[0]}' column. Start from audit/suspects.tsv.")
    delivered = {clip.id: clip.label for clip in listing.clips}
    classes = {folded(label): label for label in delivered.values()}
    decided: dict[str, str | None] = {}
    problems = []
    for number, cells in table.rows:
        row = {
            name: tsv.text_of(nfc(cell.strip())) for name, cell in zip(header, cells, strict=False)
        }
        name, action = row.get("id", "").replace("\\", "/"), folded(row.get("action", ""))
        label, where = row.get("suggested", ""), f"Row {number}"
        corrected = earlier[name].label if name in earlier else None
        was = {folded(each) for each in (delivered.get(name), corrected, label) if each}
        if name in delivered and row.get("label") and folded(row["label"]) not in was:
            problems.append(
                f"{where}: {name} is not labelled {row['label']!r}. For that label, write it "
                "under `suggested`, with `relabel` as the action."
            )
        if action in ("", "keep"):
            continue
        if action not in _ACTIONS:
            problems.append(f"{where}: {action!r} is no action. {nearest(action, _ACTIONS)}")
        elif name not in delivered:
            problems.append(f"{where}: {name!r} is no clip of this dataset. Use its id.")
        elif action == "relabel" and folded(label) not in classes:
            hint = nearest(label, classes.values())
            problems.append(f"{where}: the suggested label {label!r} is no class. {hint}")
        else:
            to = {"drop": None, "undo": delivered[name], "relabel": classes.get(folded(label))}
            if decided.setdefault(name, to[action]) != to[action]:
                problems.append(f"{where}: an earlier row decides otherwise for {name}. Keep one.")
    if problems:
        raise InputError(f"{path} was not applied:\n{bullets(problems)}")
    hashed, kept = _hasher(folder), {name: c for name, c in earlier.items() if name not in decided}
    return kept | {
        clip.id: Correction(decided[clip.id], clip.label, hashed(clip.file))
        for clip in listing.clips
        if decided.get(clip.id, clip.label) != clip.label
    }
