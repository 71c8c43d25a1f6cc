"""JSON Lines, or a JSON array of objects, as the rows of a table."""

import io
import json
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from earmark.errors import InputError

_ADVICE = 'Write one object on each line, such as {"file": "a.wav", "label": "owl"}.'


def read(path: Path, text: str, most_cells: int) -> Iterator[tuple[int, list[str]]]:
    """The keys as a header, then each object's line number and values.

    Numbers keep their spelling, and the keys of a nested object are joined with dots.
    """
    if text.lstrip().startswith("["):
        values = list(enumerate(_parse(path, text, 1), 1))
    else:
        lines = enumerate(io.StringIO(text, newline=None), 1)
        values = [(at, _parse(path, line.strip(), at)) for at, line in lines if line.strip()]
    records = []
    for number, value in values:
        if not isinstance(value, dict):
            raise InputError(f"{path} row {number} is not a JSON object. {_ADVICE}")
        records.append((number, value))
    keys = list(dict.fromkeys(key for _, record in records for key in record))
    if len(keys) * len(records) > most_cells:
        raise InputError(
            f"{path} has {len(keys):,} keys in {len(records):,} rows, and the limit is "
            f"{most_cells:,} cells. Remove the keys that are not needed."
        )
    rows = ((number, [_cell(record.get(key)) for key in keys]) for number, record in records)
    return chain([(0, keys)], rows)


def _parse(path: Path, text: str, line: int) -> Any:
    try:
        return json.loads(
            text,
            parse_int=str,
            parse_float=str,
            parse_constant=lambda _: None,
            object_pairs_hook=_flat,
        )
    except json.JSONDecodeError as error:
        line, cause = line + error.lineno - 1, f"{error.msg}, at column {error.colno}"
    except KeyError as error:
        cause = f"the key {error} is there twice"
    except RecursionError:
        cause = "it is nested too deeply"
    raise InputError(f"{path} row {line} is not valid JSON ({cause}). {_ADVICE}")


def _flat(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record: dict[str, Any] = {}
    for key, value in pairs:
        if key in record:
            raise KeyError(key)
        nested = isinstance(value, dict)
        record |= {f"{key}.{k}": inner for k, inner in value.items()} if nested else {key: value}
    return record


def _cell(value: Any) -> str:
    if isinstance(value, list) and len(value) <= 1:
        value = value[0] if value else None
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False)
