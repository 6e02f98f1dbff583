"""The largest tables that oddrows takes. Each limit is well above real use."""

from oddrows.errors import TooLargeError

MOST_COLUMNS = 50_000
MOST_CATEGORIES = 10_000
MOST_CLASSES = 100_000
LONGEST_CELL = 1_000_000  # bytes
LONGEST_ROW = 16_000_000  # bytes
LARGEST_WORKBOOK = 2_000_000_000  # bytes, unpacked
MOST_SHEET_CELLS = 50_000_000  # in the rectangle from A1 to the last cell


def check_width(n_columns: int) -> None:
    if n_columns > MOST_COLUMNS:
        raise TooLargeError(
            f"The table has {n_columns:,} columns, and the limit is {MOST_COLUMNS:,}. "
            "Are its rows and columns swapped?"
        )
