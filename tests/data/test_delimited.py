"""Delimited text gives the cells that Python's csv module wrote, wherever its blocks end."""

import csv
import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mcnn import read_series
from mcnn.data.files import delimited, source
from mcnn.errors import UserError

words = st.text('ab ,;"\né', min_size=1).map(lambda text: f"x{text}x")
numbers = st.floats(allow_nan=False, allow_infinity=False).map(repr)
rows = st.lists(st.one_of(words, numbers, st.just("007")), min_size=1, max_size=5)


@settings(max_examples=80, deadline=None, derandomize=True, database=None)
@given(
    st.lists(rows, min_size=1, max_size=12),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from([20, 100, 10_000]),
)
def test_cells_and_their_lines_survive(table, delimiter, quoting, block_size):
    text, lines = io.StringIO(), []
    for row in table:
        lines.append(1 + text.getvalue().count("\n"))
        csv.writer(text, delimiter=delimiter, quoting=quoting, lineterminator="\n").writerow(row)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(source, "BLOCK_SIZE", block_size)
        patch.setattr(delimited, "find_delimiter", lambda _: delimiter)
        file = source.File("mine.csv", ".csv", f"{text.getvalue()}# end\n".encode())
        frame = delimited.Delimited(file).frame(1, None, lambda _: False)
    assert frame.places.lines.tolist() == lines
    for number, row in enumerate(table):
        for cell, column in zip(row, frame.columns.values(), strict=False):
            is_word = cell[0] == "x" or cell == "007"
            found = column.written()[number] if is_word else column.values[number]
            assert found == (cell if is_word else float(cell))


def test_ids_stay_as_written(write):
    ids = np.repeat(["1.1", "1.10", "7", "007", "1e2", "100"], 12)
    rows = (f"{own},{n % 12},{n * n % 7 / 2},{len(own)}" for n, own in enumerate(ids))
    assert len(read_series(write("\n".join(["id,time,x,label", *rows])))[0]) == 6


@pytest.mark.parametrize("separator", [",", " ", "'"])
def test_thousands_separators_are_named_as_the_cause(write, separator):
    values = np.random.default_rng(0).uniform(1000, 9000, (12, 8))
    rows = (f"{n % 2}\t" + "\t".join(f"{v:,.1f}" for v in row) for n, row in enumerate(values))
    header = "\t".join(["label", *(f"t{n}" for n in range(8))])
    with pytest.raises(UserError, match=r"line 2: .*thousands separators"):
        read_series(write("\n".join([header, *rows]).replace(",", separator)))
