"""The largest tables that oddrows takes. Each limit is well above real use."""

from oddrows.errors import TooLargeError
from oddrows.memory import free_bytes

MOST_COLUMNS = 50_000
MOST_CATEGORIES = 10_000
MOST_CLASSES = 100_000
MOST_BLOCK_CELLS = 200_000_000  # in one block of text, once its short rows are filled out
DEEPEST_NESTING = 20
LONGEST_CELL = 1_000_000  # bytes
LONGEST_ROW = 16_000_000  # bytes
LARGEST_WORKBOOK = 2_000_000_000  # bytes, unpacked
MOST_SHEET_CELLS = 50_000_000  # in the rectangle from A1 to the last cell
LARGEST_JSON = 500_000_000  # bytes, in a document that is not JSON Lines
LARGEST_HELD = 2_000_000_000  # bytes, of a stream that must be held whole to be read
MOST_SPARSE_CELLS = 100_000_000  # zeros included
# A table packs to a fifth or a twentieth of its size, and one that is nearly all zeros to a 200th.
MOST_UNPACKED_RATIO, UNPACKED_FREELY = 500, 100_000_000
#: Excel keeps 15 digits, so it would change a whole number of this size.
EXCEL_INEXACT = 10**15
# A scan holds the table, its encoded matrix, and working copies of that.
_COPIES = 4
_SURELY_FREE_BYTES = 20_000_000


def check_width(n_columns: int) -> None:
    if n_columns > MOST_COLUMNS:
        raise TooLargeError(
            f"The table has {n_columns:,} columns, and the limit is {MOST_COLUMNS:,}. "
            "Are its rows and columns swapped?"
        )


def check_memory(n_bytes: int, held: int = 0) -> None:
    """Refuse a table that there is no room to scan. `held` of its bytes are in memory already."""
    needed = _COPIES * n_bytes
    if n_bytes > _SURELY_FREE_BYTES and needed > (free := free_bytes() + held):
        raise TooLargeError(
            f"This table needs about {needed / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is "
            'free. Add --cluster local (in Python, cluster="local") to work through it in parts.'
        )


def check_unpacked(n_packed: int, n_unpacked: int) -> None:
    if n_unpacked > UNPACKED_FREELY + MOST_UNPACKED_RATIO * n_packed:
        raise TooLargeError(
            f"it unpacks to more than the limit of {MOST_UNPACKED_RATIO} times its size. "
            "If you trust it, unpack it first."
        )


def check_sparse(n_rows: int, n_columns: int) -> None:
    if n_rows * n_columns > MOST_SPARSE_CELLS:
        raise TooLargeError(
            f"A sparse matrix is scored with its zeros, and {n_rows:,} x {n_columns:,} is past the "
            f"limit of {MOST_SPARSE_CELLS:,} cells. Reduce its columns, as TruncatedSVD does."
        )


def check_block(n_rows: int, n_columns: int) -> None:
    """Absent cells take no room in a file, but as much as any other in memory."""
    check_width(n_columns)
    if n_rows * n_columns > MOST_BLOCK_CELLS:
        raise TooLargeError(
            f"{n_rows:,} short rows would have to be filled out to {n_columns:,} columns, past the "
            f"limit of {MOST_BLOCK_CELLS:,} cells. Keep only the columns that most rows have."
        )
