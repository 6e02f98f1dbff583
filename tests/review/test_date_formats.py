import polars as pl
import pytest

from oddrows.parsing.formats import CellFormat
from oddrows.review.formatting import CellFormatter


@pytest.mark.parametrize(
    ("cells", "typed", "written"),
    [
        (["3 Juni 2042", "9 März 2024"], "2024-06-03", "3 Juni 2024"),
        (["3 April 2024", "9 März 2024"], "2024-10-03", "3 Oktober 2024"),
        (["3 févr. 2024", "9 août 2024"], "2024-07-03", "3 juil. 2024"),
        (["3 de enero de 2024", "9 de mayo de 2024"], "2024-08-03", "3 de agosto de 2024"),
        (["03JAN2024", "09MAY2024"], "2024-12-03", "03DEC2024"),
        (["April 3, 2024", "May 9, 2024"], "2024-10-03", "October 3, 2024"),
    ],
)
def test_a_month_is_written_in_the_columns_language(cells, typed, written):
    formatter = CellFormatter(pl.Series("day", cells), None)
    assert formatter.new_cell(0, typed, CellFormat()).text == written
