"""Tables as a person reads them in a terminal."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl
from tabulate import tabulate

_ACRONYMS = {"asr": "ASR", "sd": "SD", "beta": "β"}


def heading(column: str) -> str:
    words = " ".join(_ACRONYMS.get(word, word) for word in column.rstrip("%±").split("_"))
    return f"{words} [95% CI]" if column.endswith("±") else words


def cell(row: Mapping[str, Any], column: str) -> str:
    """A column named with `%` is a share, and one with `±` is a share that has an interval."""
    name = column.rstrip("%±")
    if row[name] in (None, ""):
        return "–"
    if name == column or row[name] == "unknown":
        return f"{row[name]:.3g}" if isinstance(row[name], float) else str(row[name])
    share = float(row[name])
    text = f"{share * 100:.3g}%" if name == "rate" else f"{share:.1%}"
    if column.endswith("±"):
        text += " [{:.1f}, {:.1f}]".format(
            *(100 * float(row[f"{name}_{end}"]) for end in ("low", "high"))
        )
    return text


def table(title: str, frame: pl.DataFrame, columns: Sequence[str]) -> str:
    """These columns of a table of results, below a title that says where they come from."""
    rows = frame.to_dicts()
    first = rows[0]
    about = [f"dataset '{first['dataset']}'"]
    if "seeds" in first:
        about.append("1 seed" if first["seeds"] == 1 else f"{first['seeds']} seeds")
    if first["synthetic"]:
        about.append("SYNTHETIC data")
    cells = [[cell(row, column) for column in columns] for row in rows]
    body = tabulate(cells, list(map(heading, columns)), disable_numparse=True)
    return f"{title} ({', '.join(about)})\n{body}"
