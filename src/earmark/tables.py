"""Tables of results as Polars frames, and as the bytes of the TSV files that hold them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import polars as pl

from earmark import tsv

# Columns of users' own words, where a class named 007 or true must not become a number or a flag.
_TEXT = (
    *("id", "other", "file", "named", "group", "family", "dataset", "root"),
    *("class", "label", "other_label", "suggested", "victim", "target", "subject"),
)


def of_rows(rows: Iterable[Mapping[str, Any]], columns: Sequence[str] = ()) -> pl.DataFrame:
    """A frame of the rows. `columns` chooses among their keys, and names those of no rows."""
    return pl.DataFrame(list(rows), schema=list(columns) or None, infer_schema_length=None)


def with_constants(table: pl.DataFrame, values: Mapping[str, Any]) -> pl.DataFrame:
    """The table with one more column for each of `values`, the same in every row."""
    return table.with_columns(pl.repeat(v, pl.len()).alias(name) for name, v in values.items())


def dump(table: pl.DataFrame) -> bytes:
    """The table as TSV, with each cell spelled as `tsv.cell` spells it."""
    cells = {column.name: [tsv.cell(value) or None for value in column] for column in table}
    return pl.DataFrame(cells, dict.fromkeys(cells, pl.String)).write_csv(separator="\t").encode()


def load(data: bytes) -> pl.DataFrame:
    """What `dump` wrote, with numbers and flags as such. An empty cell is null."""
    header = data.partition(b"\n")[0].decode().split("\t")
    text = [name for name in header if name in _TEXT]
    table = pl.read_csv(
        data,
        separator="\t",
        schema_overrides=dict.fromkeys(text, pl.String),
        infer_schema_length=None,
    )
    if b"'" not in data:
        return table
    return table.with_columns(pl.col(pl.String).map_elements(tsv.text_of, pl.String))
