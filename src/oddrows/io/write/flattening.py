"""Text in place of the cells that an output format has no type for."""

from collections.abc import Callable

import polars as pl

from oddrows.parsing.words import cell_text
from oddrows.table.far_dates import dates_as_text, far_dates
from oddrows.table.frames import nested_text


def flattened(frame: pl.DataFrame, keep_times: bool = False) -> pl.DataFrame:
    """Text in place of every type that has no cell of its own in CSV or Excel."""
    columns = (column for column in frame if not (keep_times and column.dtype.is_temporal()))
    return frame.with_columns(text for c in columns if (text := _flattened_column(c)) is not c)


def without_objects(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.with_columns(_each(c, cell_text) for c in frame if c.dtype == pl.Object)


def for_json(frame: pl.DataFrame) -> pl.DataFrame:
    """Text for what JSON cannot hold, or would lose: bytes, far dates and infinities."""
    infinite = (c.cast(pl.String) for c in frame if c.dtype.is_float() and c.is_infinite().any())
    opaque = (c for c in frame if isinstance(c.dtype, pl.Binary | pl.Object) or far_dates(c))
    return frame.with_columns(*infinite, *map(_flattened_column, opaque))


def _flattened_column(column: pl.Series) -> pl.Series:
    dtype = column.dtype
    if dtype.is_nested():
        return _each(column, nested_text)
    if far_dates(column):
        return dates_as_text(column)
    if isinstance(dtype, pl.Binary):
        return column.bin.encode("hex")
    if isinstance(dtype, pl.Object | pl.BaseExtension | pl.Duration):
        return _each(column, cell_text)
    return column.cast(pl.String) if isinstance(dtype, pl.Categorical | pl.Enum) else column


def _each(column: pl.Series, as_text: Callable[[object], str]) -> pl.Series:
    cells = [None if cell is None else as_text(cell) for cell in column.to_list()]
    return pl.Series(column.name, cells, dtype=pl.String)
