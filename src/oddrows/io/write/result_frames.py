"""The user's rows with our results beside them, in the user's own kind of frame."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import polars as pl

from oddrows.io.write.number_types import find_number_types, with_numbers
from oddrows.table import frames
from oddrows.table.inputs import is_pandas
from oddrows.table.names import distinct_names
from oddrows.table.table import Table


def result_names(table: Table, names: Iterable[str]) -> tuple[str, ...]:
    """What our columns are called beside the table's own: `reason_2` if it has a `reason`."""
    return distinct_names(list(names), taken=table.names)


def with_results(table: Table, results: Mapping[str, Any]) -> Table:
    """The table with a further column for each result."""
    names = result_names(table, results)
    notes = [
        f"The table has a column {wanted!r} already, so ours is {name!r}."
        for wanted, name in zip(results, names, strict=True)
        if name != wanted
    ]
    ours = frames.from_columns(dict(zip(names, results.values(), strict=True))).fill_nan(None)
    return replace(
        table,
        cells=table.frame.hstack(ours),
        names=table.names + names,
        notes=(*table.notes, *notes),
    )


def with_index(table: Table) -> Table:
    """The table after its pandas index, unless that only counts the rows."""
    if not is_pandas(table.native):
        return table
    index, count = table.native.index, table.native.iloc[:, :0].reset_index(drop=True).index
    if index.names == [None] and index.equals(count):
        return table
    names = result_names(table, ("index" if name is None else str(name) for name in index.names))
    levels = frames.from_pandas(index.set_names(list(names)).to_frame(index=False), names)
    return replace(table, cells=levels.hstack(table.frame), names=names + table.names, native=None)


def to_native(table: Table) -> Any:
    """The same kind of frame as the user gave; a Polars frame for a file or an array."""
    if table.native is None:
        return with_numbers(table.frame, find_number_types(table))
    native = table.native.copy(deep=False) if is_pandas(table.native) else table.native
    for ours in table.frame.get_columns()[native.shape[1] :]:
        if is_pandas(native):
            native[ours.name] = ours.to_numpy(writable=True)
        else:
            native = native.append_column(ours.name, ours.to_arrow())
    return native


def native_like(table: Table, frame: pl.DataFrame) -> Any:
    """A frame of ours, as the same kind of frame as `to_native` gives for the table."""
    if table.native is None:
        return frame
    if not is_pandas(table.native):
        return frame.to_arrow()
    import pandas as pd

    return pd.DataFrame({column.name: column.to_numpy(writable=True) for column in frame})
