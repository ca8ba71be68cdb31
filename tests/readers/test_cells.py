import math

import pytest

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.readers import cell_text, parse_number, parse_numbers


def test_cell_text():
    cells = [None, math.nan, 7.0, 7.5, 12, True, "007"]
    assert list(map(cell_text, cells)) == ["", "", "7", "7.5", "12", "true", "007"]


@pytest.mark.parametrize(
    ("cell", "number"),
    [
        (" 3,5 ", 3.5),
        ("−2", -2),
        ("1\xa0000", 1000),
        ("1.000,5", 1000.5),
        ("1,000,000", 1e6),
        ("４", 4),
        (2, 2),
        *[(cell, None) for cell in ("", "inf", "1_0", "1,2,3", "B1", True, None, "1e999")],
    ],
)
def test_parse_number(cell, number):
    assert parse_number(cell) == number


@pytest.mark.parametrize(
    ("cells", "last"),
    [
        (["960", "1,000"], 1000),
        (["960", "1.000"], 1000),
        (["3.5", "1,000"], 1000),
        (["3,5", "1.000"], 1000),
        (["3,5", "1,250"], 1.25),
        (["3", "1,250"], 1.25),
        (["100", "5.500"], 5.5),
        (["2.125", "1.250"], 1.25),
    ],
)
def test_the_column_decides_what_a_mark_means(cells, last):
    assert parse_numbers(cells, [2, 3], "f")[-1] == last


def test_doubt_and_words_are_errors_by_row():
    with pytest.raises(SkipFlowError, match="f, row 2: '1,200' could be 1.2 or 1200"):
        parse_numbers(["1,200", "1,400"], [2, 3], "f")
    with pytest.raises(SkipFlowError, match="f, row 3: '1,000' could be 1 or 1000"):
        parse_numbers([3.5, "1,000"], [2, 3], "f")
    with pytest.raises(SkipFlowError, match="f, row 4: 'absent' is not a number"):
        parse_numbers(["1", "n/a", "absent"], [2, 3, 4], "f")
