"""An array or any library's frame, as a `Table`."""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oddrows.errors import InputError
from oddrows.forking import check_polars_usable
from oddrows.table.inputs import is_a, is_pandas
from oddrows.table.limits import check_sparse, check_width
from oddrows.table.names import distinct_names
from oddrows.table.table import Table

_NUMERIC_KINDS = "fiub"


def as_table(data: Any) -> Table:
    """Wrap an array or a frame, without copying where that is possible."""
    if isinstance(data, Table):
        return data
    if type(data) is np.ndarray:
        return _from_array(data)
    if is_pandas(data):
        return _from_pandas(data)
    if is_a(data, "pandas", "Series") or is_a(data, "polars", "Series"):
        return as_table(data.to_frame())
    if is_a(data, "polars", "LazyFrame"):
        check_polars_usable()
        return as_table(data.collect())
    if hasattr(data, "toarray"):
        _check_shape(data.shape)
        check_sparse(*data.shape)
        return _from_array(data.toarray())
    if hasattr(data, "__arrow_c_stream__") or _has_named_fields(data):
        return _from_columns(data)
    if isinstance(data, str) or hasattr(data, "__fspath__"):
        raise InputError("A detector takes an array or a frame. For a file, use oddrows.scan.")
    return _from_array(_as_array(data))


def snapshot(data: Any) -> Table:
    """As `as_table`, but untouched by whatever the user later does to their array or frame."""
    if is_pandas(data):
        return as_table(data.copy())
    table = as_table(data)
    cells = table.cells.copy() if table.is_array else table.cells.clone()
    return replace(table, cells=cells, is_snapshot=True)


@lru_cache(maxsize=16)
def positional_names(width: int) -> tuple[str, ...]:
    return tuple(f"x{j}" for j in range(width))


def _from_array(cells: NDArray[Any]) -> Table:
    if cells.dtype.names:
        return _from_columns({name: cells[name] for name in cells.dtype.names})
    _check_shape(cells.shape)
    names = positional_names(cells.shape[1])
    if cells.dtype.kind in _NUMERIC_KINDS:
        return Table(cells, names, has_names=False)
    from oddrows.table import frames

    check_polars_usable()
    frame = frames.from_array(cells, names)
    if all(dtype.is_numeric() for dtype in frame.dtypes):
        return Table(frame.to_numpy(), names, has_names=False)
    return Table(frame, names, has_names=False)


def _from_pandas(data: Any) -> Table:
    _check_shape(data.shape)
    given = data.columns.tolist()
    has_names = given != list(range(len(given)))
    names = _column_names(tuple(given)) if has_names else positional_names(len(given))
    if all(isinstance(dtype, np.dtype) and dtype.kind in "fiu" for dtype in set(data.dtypes.array)):
        cells = data.to_numpy()
    else:
        from oddrows.table import frames

        check_polars_usable()
        cells = frames.from_pandas(data, names)
    return Table(cells, names, has_names, source="pandas frame", native=data)


def _from_columns(data: Any) -> Table:
    from oddrows.table import frames

    check_polars_usable()
    index_names: tuple[str, ...] = ()
    native, source = None, "Polars frame" if is_a(data, "polars", "DataFrame") else "table"
    if is_a(data, "pyarrow", "Table") or is_a(data, "pyarrow", "RecordBatch"):
        native, source = data, "Arrow table"
        index_names = frames.saved_index((data.schema.metadata or {}).get(b"pandas", b""))
        data = frames.from_arrow(data)
    frame = frames.from_columns(data)
    _check_shape(frame.shape)
    names = tuple(frame.columns)
    return Table(frame, names, True, source=source, native=native, identifier_columns=index_names)


def _has_named_fields(data: Any) -> bool:
    is_records = isinstance(data, list) and data and all(isinstance(r, Mapping) for r in data)
    return isinstance(data, Mapping) or bool(is_records)


def _check_shape(shape: tuple[int, ...]) -> None:
    if len(shape) != 2:
        raise InputError(
            f"A table has 2 dimensions, and this has {len(shape)}. Reshape your data: "
            "X.reshape(-1, 1) is one column, and X.reshape(1, -1) is one row."
        )
    if not shape[1]:
        raise InputError(
            f"The table has 0 feature(s) (shape={shape}) while a minimum of 1 is required."
        )
    check_width(shape[1])


def _as_array(data: Any) -> NDArray[Any]:
    if is_a(data, "numpy.ma", "MaskedArray"):
        blank: Any = np.nan if data.dtype.kind in _NUMERIC_KINDS else None
        return np.where(data.mask, blank, data.data)
    try:
        cells = np.asarray(data)
    except ValueError:
        raise InputError("The rows differ in length: give each a cell for every column.") from None
    # NumPy turns every cell of a mixed list into text.
    return np.array(data, dtype=object) if cells.dtype.kind == "U" else cells


def _column_names(given: tuple[Any, ...]) -> tuple[str, ...]:
    levels = (name if isinstance(name, tuple) else (name,) for name in given)
    return distinct_names([" ".join(filter(None, map(str, parts))) for parts in levels])
