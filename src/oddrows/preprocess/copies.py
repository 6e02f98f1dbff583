"""Hashes of rows as they were typed, by which copies are known."""

from collections.abc import Sequence

import numpy as np

from oddrows.arrays import Bools
from oddrows.methods.sampling import Hashes, row_hashes
from oddrows.table.table import Table


def is_first_copy(table: Table) -> Bools:
    """The rows that equal no earlier one."""
    return np.isin(np.arange(len(table)), np.unique(table_hashes(table), return_index=True)[1])


def table_hashes(table: Table) -> Hashes:
    """A hash of each row's cells as they were typed. Another version of Polars may give others."""
    if table.is_array:
        return row_hashes(table.cells)
    return frame_hashes(table, range(len(table.names)), keeps_blanks=True)


def frame_hashes(table: Table, positions: Sequence[int], keeps_blanks: bool = False) -> Hashes:
    import polars as pl

    from oddrows.preprocess.cells import as_text, is_flat, without_blanks

    frame = pl.DataFrame([*filter(is_flat, map(table.frame.to_series, positions))])
    if frame.width == 1 and not keeps_blanks:
        frame = without_blanks(as_text(frame.to_series())).drop_nulls().to_frame()
    if not frame.width:
        return np.zeros(len(table) if keeps_blanks else 0, np.uint64)
    return frame.hash_rows().to_numpy()
