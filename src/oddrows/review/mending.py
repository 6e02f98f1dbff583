"""A table, or the user's own kind of frame, with some cells changed."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from oddrows.io.patch.arrow import with_arrow_column
from oddrows.io.patch.change import Change
from oddrows.io.write.result_frames import to_native
from oddrows.parsing.words import cell_text
from oddrows.table.inputs import is_pandas
from oddrows.table.table import Table


def with_changes(table: Table, changes: Sequence[Change]) -> Table:
    """The table, in which a changed column keeps its type if that can hold the new values."""
    mended = [_mended(table.frame[name], own) for name, own in _by_column(changes).items()]
    return replace(table, cells=table.frame.with_columns(mended), native=None)


def native_with_changes(table: Table, changes: Sequence[Change]) -> Any:
    """The same kind of frame as the user gave, with its own types and index."""
    mended, native = with_changes(table, changes), table.native
    if native is None:
        return to_native(mended)
    native = native.copy() if is_pandas(native) else native
    for name, own in _by_column(changes).items():
        j, column = mended.find_position(name), mended.frame[name]
        if is_pandas(native):
            rows = [change.row for change in own]
            native.isetitem(j, _mended_in_pandas(native.iloc[:, j], rows, column.gather(rows)))
        else:
            native = with_arrow_column(native, j, column)
    return native


def _by_column(changes: Sequence[Change]) -> dict[str, list[Change]]:
    by_column = defaultdict(list)
    for change in changes:
        by_column[change.column].append(change)
    return by_column


def _mended(series: pl.Series, changes: list[Change]) -> pl.Series:
    rows, dtype = [change.row for change in changes], series.dtype
    if isinstance(dtype, pl.String | pl.Categorical | pl.Enum | pl.Null):
        texts = pl.Series([change.text or None for change in changes], dtype=pl.String)
        text = series.cast(pl.String).clone().scatter(rows, texts)
        same = text.cast(dtype, strict=False) if dtype != pl.Null else text
        return same if same.null_count() == text.null_count() else text
    values = pl.Series([change.value for change in changes], strict=False)
    narrowed = values.cast(dtype, strict=False)
    if dtype.is_float() or narrowed.cast(values.dtype, strict=False).equals(values):
        return series.clone().scatter(rows, narrowed)
    wider = pl.Datetime if dtype.is_temporal() else values.dtype
    return series.cast(wider).scatter(rows, values)


def _mended_in_pandas(column: Any, rows: list[int], cells: pl.Series) -> Any:
    """A pandas column with some new cells, in its own dtype if that can hold them."""
    values, dtype = cells.to_list(), column.dtype
    if dtype.name == "category":
        known = {cell_text(category): category for category in dtype.categories.tolist()}
        values = [known.get(value, value) for value in values]
        column = column.cat.add_categories(sorted({*values} - {*known.values(), None}))
    if getattr(cells.dtype, "time_zone", None):
        mended = column.copy()
        mended.iloc[rows] = values  # by way of objects, an Arrow dtype would shift the hour
        return mended
    mended = column.astype(object)
    mended.iloc[rows] = values
    try:
        same = mended.astype(column.dtype)
    except (TypeError, ValueError):
        return mended.infer_objects()
    was_cut = (
        dtype.kind in "iub" and same.iloc[rows].dropna().tolist() != cells.drop_nulls().to_list()
    )
    return mended.infer_objects() if was_cut else same
