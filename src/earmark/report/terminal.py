"""Tables as a person reads them in a terminal."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl
from tabulate import tabulate

from earmark.errors import counted
from earmark.report import figures

_ACRONYMS = {"asr": "ASR", "sd": "SD", "beta": "β"}


def heading(column: str) -> str:
    """A column's name in words."""
    words = " ".join(_ACRONYMS.get(word, word) for word in column.rstrip("%±").split("_"))
    return f"{words} [95% CI]" if column.endswith("±") else words


def cell(row: Mapping[str, Any], column: str) -> str:
    """A column named with `%` is a share, and one with `±` is a share that has an interval."""
    name = column.rstrip("%±")
    if row[name] in (None, "") or figures.is_own_control(row, name):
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
        about.append(counted(first["seeds"], "fold" if first["folds"] else "seed"))
    if first["synthetic"]:
        about.append("SYNTHETIC data")
    cells = [[cell(row, column) for column in columns] for row in rows]
    body = tabulate(cells, list(map(heading, columns)), disable_numparse=True)
    caveat = figures.why_wide(first) if "victim_test_groups" in first else ""
    return f"{title} ({', '.join(about)})\n{body}\n{caveat}".rstrip()
