"""The largest tables that oddrows takes. Each limit is well above real use."""

from oddrows.errors import TooLargeError

MOST_COLUMNS = 50_000
MOST_CATEGORIES = 10_000
MOST_CLASSES = 100_000
MOST_BLOCK_CELLS = 200_000_000  # in a few MB of text, so nearly all of them absent
DEEPEST_NESTING = 20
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


def check_block(n_rows: int, n_columns: int) -> None:
    """Absent cells take no room in a file, but as much as any other in memory."""
    check_width(n_columns)
    if n_rows * n_columns > MOST_BLOCK_CELLS:
        raise TooLargeError(
            f"{n_rows:,} short rows would have to be filled out to {n_columns:,} columns, past the "
            f"limit of {MOST_BLOCK_CELLS:,} cells. Keep only the columns that most rows have."
        )
