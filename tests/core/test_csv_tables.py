import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lmsenh.io.csv_tables import csv_rows, csv_text


@pytest.mark.parametrize("separator", ",\t")
@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.text("=+-@'\";, \t\r\na1", max_size=5))
def test_no_text_starts_a_formula_and_all_of_it_reads_back(separator, text):
    written = csv_text(["key", "value"], [[text, -1.5]], 1, separator)
    assert csv_rows(io.StringIO(written, newline=""), separator) == [{"key": text, "value": "-1.5"}]
    cell = list(csv.reader(io.StringIO(written, newline=""), delimiter=separator))[1][0]
    assert not cell.lstrip().startswith(("=", "+", "-", "@")) or cell[1:].isdigit()


def test_a_semicolon_cannot_start_a_cell_and_what_is_unknown_is_empty():
    assert csv_text(["a"], [["x;=1", None, float("nan"), -1e-9, 3, "-6"]]) == 'a\n"x;=1",,,0.0000,3,-6\n'
