"""Tables of results, written and read back."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from earmark import tables, tsv


@given(st.text("'=+-@1a\"\t\n ", min_size=1, max_size=5))
def test_text_reads_back_and_never_starts_a_formula(text):
    rows = [{"label": text, "n": -0.5}]
    written = tables.dump(tables.of_rows(rows))
    assert written == tsv.dump(rows)
    assert tables.load(written).to_dicts() == rows
    assert tsv.load(written) == [{"label": text, "n": "-0.5"}]
    cell = written.decode().partition("\n")[2].removeprefix('"')
    assert cell[0] not in "=+-@" or text[1:].isdigit()


@pytest.mark.parametrize("name", ["007", "1.50", "true", "NA", "null", "1e3"])
def test_a_class_that_looks_like_a_value_stays_a_name(name):
    rows = [{"class": name, "count": 3, "share": 1 / 3, "alert": False, "blank": None}]
    (read,) = tables.load(tables.dump(tables.of_rows(rows))).to_dicts()
    assert read == rows[0] | {"share": 0.333333}


def test_a_table_of_no_rows_keeps_its_header():
    empty = tables.with_constants(tables.of_rows([], ["group", "z"]), {"root": "ab"})
    assert tables.dump(empty) == b"group\tz\troot\n"
