"""Look at a folder or a table, and work out the dataset settings that read it."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

from earmark import settings
from earmark.corpus import guess, melaudis
from earmark.corpus.annotations import Locator, cell_text
from earmark.corpus.clips import Listing
from earmark.corpus.names import ARRAYS, AUDIO, nfc
from earmark.corpus.reading import inventory, read
from earmark.corpus.table import WORKBOOKS, open_table
from earmark.errors import InputError

_TABLES = (".csv", ".tsv", ".xls", ".ods", *WORKBOOKS)
_TRIED_TABLES = 20


def survey(path: Path, skip: Collection[Path] = ()) -> tuple[dict[str, Any], Listing]:
    """The fields of `settings.Dataset` that need writing, and what reading with them gives."""
    path = path.absolute() if path.is_symlink() else path.resolve()
    notes: list[str] = []
    if path.is_dir():
        folder, fields = path, _folder(path, skip, notes)
    elif path.is_file() and not path.name.lower().endswith(AUDIO + ARRAYS):
        folder, fields = _named_table(path, skip, notes)
    else:
        cause = "is a single clip" if path.exists() else "does not exist"
        raise InputError(f"{path} {cause}. Pass the dataset's folder, or its annotation table.")
    name = re.sub(r"[^\w .-]+", "-", nfc(folder.name)).strip(" .-")[:100] or "dataset"
    fields = {"name": name, "kind": fields["kind"], "path": str(folder)} | fields
    listing = read(settings.Dataset(**fields), settings.Split(), folder, skip)
    listing.notes[:0] = notes
    return fields, listing


def _samples(on_disk: dict[str, str]) -> dict[str, str]:
    return {name: file for name, file in on_disk.items() if name.lower().endswith(AUDIO + ARRAYS)}


def _named_table(
    table: Path, skip: Collection[Path], notes: list[str]
) -> tuple[Path, dict[str, Any]]:
    folder = table.parent
    samples = _samples(inventory(folder, skip)[0])
    # A table in meta/ or metadata/ has its clips next door. A whole home or disk is no dataset.
    if not samples and folder.parent not in (Path.home(), *Path.home().parents):
        folder = folder.parent
        samples = _samples(inventory(folder, skip)[0])
    if fields := _table(table, folder, samples, notes):
        return folder, fields
    raise InputError(
        f"{table}: no column names the audio or .npy files under {folder}. Put the table in the "
        "clips' folder, with a header row and a column of their paths."
    )


def _folder(folder: Path, skip: Collection[Path], notes: list[str]) -> dict[str, Any]:
    on_disk = inventory(folder, skip)[0]
    samples = _samples(on_disk)
    if not samples:
        raise InputError(f"{folder} holds no audio or .npy files. Pass the folder of the clips.")
    tables = [file for name, file in on_disk.items() if name.lower().endswith(_TABLES)]
    usable, faults = {}, []
    for file in sorted(tables, key=lambda file: (file.count("/"), file))[:_TRIED_TABLES]:
        remarks: list[str] = []
        try:
            if fields := _table(folder / file, folder, samples, remarks):
                usable[file] = fields, remarks
            else:
                notes.append(f"{file} is not used: none of its columns names these clips.")
        except InputError as error:
            faults.append(str(error))
    if len(usable) > 1:
        raise InputError(
            f"{folder} has several annotation tables: {', '.join(usable)}. Pass the one to use, "
            "or join them into one with a split column."
        )
    for fields, remarks in usable.values():
        notes += remarks + [f"Not used: {fault}" for fault in faults]
        return fields
    if faults:  # Going on by folder names could ignore the real labels.
        raise InputError("\n".join([*faults, "If that is no annotation table, move it away."]))
    return {"kind": _kind_without_table(folder, list(samples))}


def _kind_without_table(folder: Path, names: list[str]) -> str:
    bases = (name.rpartition("/")[2] for name in names)
    matches = [bool(melaudis.NAME.match(base)) for base in bases if not base.startswith("BG_")]
    if 2 * sum(matches) > len(matches):
        return "melaudis"
    nested = [name for name in names if "/" in name]
    tops = {name.partition("/")[0] for name in nested}
    if len(tops) < 2:
        inside = f"If the class folders are in {folder / min(tops)}, pass that. " if tops else ""
        raise InputError(
            f"{folder} has neither a folder for each class nor a table that names its clips. "
            f"{inside}To give labels, add a CSV with file and label columns."
        )
    arrays = sum(name.lower().endswith(ARRAYS) for name in nested)
    if 0 < arrays < len(nested):
        raise InputError(
            f"{folder} holds both audio and .npy files. Move one sort away, or write the config "
            "yourself, with dataset.kind set to folders or arrays."
        )
    return "arrays" if arrays else "folders"


def _table(
    path: Path, folder: Path, samples: dict[str, str], notes: list[str]
) -> dict[str, Any] | None:
    """The settings that read this table, or None if it does not name the samples."""
    table = open_table(path, guess.KNOWN, "utf-8", None)
    titles = [(at, title) for at, title in enumerate(table.header) if title]
    records = [
        {title: cell_text(cells[at]) if at < len(cells) else "" for at, title in titles}
        for _, cells in table.rows
    ]
    found = guess.file_column(path, records, Locator(folder, samples))
    if found is None:
        return None
    file, example = found
    if any(title.lower().endswith(AUDIO + ARRAYS) for title in table.header):
        raise InputError(f"{path} has no header. Add a first row of names, such as file,label.")
    return {
        "kind": "arrays" if example.lower().endswith(ARRAYS) else "table",
        "table": path.relative_to(folder).as_posix(),
        **({"sheet": table.sheet} if table.sheet else {}),
        "columns": {"file": file} | guess.other_columns(path, records, file, notes.append),
    }
