"""Arrays and other libraries' frames as Polars frames, with no need of pyarrow."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from numbers import Number, Real
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddrows.errors import CellTypeError, InputError, first_line
from oddrows.parsing.words import cell_text
from oddrows.table.names import distinct_names

_SCALARS = (str, bytes, Number, np.generic, date, time, timedelta, type(None))
_ONE_TYPE = ({bool}, {date}, {datetime}, {date, datetime}, {time}, {timedelta})
_SAVED_INDEX = re.compile(rb'"index_columns": (\[.*?\]), "')
#: An offset that Polars has no time zone for.
PART_HOUR_ZONE = r"[-+]\d\d:?(?!00)\d\d"
_WIDEST_DECIMAL = 38
POLARS_ERRORS = (pl.exceptions.PolarsError, pl.exceptions.PanicException)


def from_array(cells: NDArray[Any], names: Sequence[str]) -> pl.DataFrame:
    columns = [_series(name, cells[:, j]) for j, name in enumerate(names)]
    for j, series in enumerate(columns):
        if series.dtype == pl.Object:
            row = next(i for i, cell in enumerate(series) if not isinstance(cell, _SCALARS))
            raise CellTypeError(
                f"Row {row}, column {j} holds a {type(series[row]).__name__}, but each cell of the "
                "argument must be a string, a number, a boolean or a date."
            )
    return pl.DataFrame(columns)


def from_pandas(frame: Any, names: Sequence[str]) -> pl.DataFrame:
    columns = (column for _, column in frame.items())
    return pl.DataFrame([_from_pandas(*pair) for pair in zip(names, columns, strict=True)])


def from_columns(data: Any) -> pl.DataFrame:
    """A frame from an Arrow stream, a mapping of columns, or a list of records."""
    if isinstance(data, list):
        names = dict.fromkeys(name for record in data for name in record)
        data = {name: [record.get(name) for record in data] for name in names}
    try:
        if isinstance(data, Mapping):
            data = [_as_column(str(name), cells) for name, cells in data.items()]
        frame = pl.DataFrame(data)
    except POLARS_ERRORS as error:
        raise InputError(f"This is not a table: {first_line(error)}") from None
    frame.columns = list(distinct_names(frame.columns))
    return frame


def from_arrow(table: Any) -> pl.DataFrame:
    """Where Polars lacks a type, an instant is kept in UTC, and a long decimal as text."""
    import pyarrow as pa

    def usable(kind: Any) -> Any:
        if pa.types.is_timestamp(kind) and re.fullmatch(PART_HOUR_ZONE, kind.tz or ""):
            return pa.timestamp(kind.unit, "UTC")
        if pa.types.is_decimal256(kind):
            fits = kind.precision <= _WIDEST_DECIMAL
            return pa.decimal128(kind.precision, kind.scale) if fits else pa.string()
        if pa.types.is_struct(kind):
            return pa.struct([field.with_type(usable(field.type)) for field in kind])
        if pa.types.is_list(kind):
            return pa.list_(kind.value_field.with_type(usable(kind.value_type)))
        return kind

    table = table.rename_columns(distinct_names(table.column_names))
    schema = pa.schema([field.with_type(usable(field.type)) for field in table.schema])
    return from_columns(table if schema.equals(table.schema) else table.cast(schema))


def from_rows(names: Sequence[str], rows: Sequence[Sequence[Any]]) -> pl.DataFrame:
    """Records of a file or a database, in which a cell may also be nested or binary."""
    series = []
    for j, name in enumerate(distinct_names(names)):
        cells = [row[j] for row in rows]
        kinds = set(map(type, cells)) - {type(None)}
        if kinds & {list, dict}:
            cells = [None if cell is None else nested_text(cell) for cell in cells]
        is_binary = kinds == {bytes}
        series.append(
            pl.Series(name, cells) if is_binary else from_objects(name, cells, _plain_text)
        )
    return pl.DataFrame(series)


def nested_text(cell: object) -> str:
    return json.dumps(cell, ensure_ascii=False, default=str)


def saved_index(metadata: bytes) -> tuple[str, ...]:
    """The columns that pandas' entry in Arrow or Parquet metadata calls its index."""
    with suppress(ValueError):
        if found := _SAVED_INDEX.search(metadata):
            return tuple(name for name in json.loads(found[1]) if isinstance(name, str))
    return ()


def _as_column(name: str, cells: Any) -> pl.Series:
    if isinstance(cells, pl.Series):
        return cells.alias(name)
    if isinstance(cells, _SCALARS):
        cells = [cells]
    return _series(name, cells if isinstance(cells, np.ndarray) else np.fromiter(cells, object))


def _from_pandas(name: str, column: Any) -> pl.Series:
    dtype = column.dtype
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return _series(name, column.to_numpy())
    if zone := getattr(getattr(dtype, "pyarrow_dtype", dtype), "tz", None):
        in_utc = column.array.to_numpy(dtype="M8[us]", na_value=np.datetime64("NaT"))
        moments = _series(name, in_utc).dt.replace_time_zone("UTC")
        with suppress(pl.exceptions.PolarsError):  # a zone that has no name stays UTC
            return moments.dt.convert_time_zone(str(zone))
        return moments
    if dtype.name == "category":
        texts = [cell_text(category) for category in dtype.categories.tolist()]
        categories = pl.Series(name, [*texts, None], dtype=pl.String).cast(pl.Categorical)
        return categories.gather(column.array.codes.astype(np.int64) % len(categories))
    if dtype.name.startswith("period"):
        return _series(name, column.dt.to_timestamp().to_numpy())
    return _series(name, column.array.to_numpy(dtype=object, na_value=None))


def _series(name: str, cells: NDArray[Any]) -> pl.Series:
    kind = cells.dtype.kind
    if kind == "c":
        raise InputError(f"Complex data not supported: split {name!r} into its two parts.")
    if kind in "Mm":
        # Dates in milliseconds may lie too far off to be counted in microseconds.
        is_coarse = kind == "M" and np.datetime_data(cells.dtype)[0] == "ms"
        return pl.Series(name, cells if is_coarse else cells.astype(f"{kind}8[us]"))
    if kind in "fiub":
        is_exotic = cells.dtype.itemsize > 8 or not cells.dtype.isnative
        return pl.Series(name, cells.astype(np.float64) if is_exotic else cells)
    return from_objects(name, cells.tolist())


def from_objects(
    name: str, cells: Sequence[Any], as_text: Callable[[Any], str | None] | None = None
) -> pl.Series:
    """The one type that all the cells have, and otherwise text, as a file would hold them."""
    kinds = set(map(type, cells)) - {type(None)}
    if any(kind.__name__ in ("NAType", "NaTType") for kind in kinds):
        return from_objects(name, [None if str(c) in ("<NA>", "NaT") else c for c in cells])
    if any(issubclass(kind, list | tuple | set | dict | np.ndarray) for kind in kinds):
        return pl.Series(name, cells, dtype=pl.Object)
    if (not kinds or kinds in _ONE_TYPE) and not any(
        getattr(cell, "tzinfo", None) for cell in cells
    ):
        return pl.Series(name, cells, pl.Datetime if datetime in kinds else None, strict=False)
    if kinds == {datetime} and all(cell is None or cell.tzinfo for cell in cells):
        return pl.Series(name, cells, pl.Datetime("us", "UTC"))
    if kinds == {Decimal} and all(cell is None or cell.is_finite() for cell in cells):
        with suppress(pl.exceptions.PolarsError, RuntimeError, TypeError):  # past 38 digits
            return pl.Series(name, cells)
    if kinds == {int} and all(cell is None or abs(cell) < 2**63 for cell in cells):
        return pl.Series(name, cells, dtype=pl.Int64)
    if kinds != {int} and all(issubclass(k, Real) and k is not bool for k in kinds):
        return pl.Series(name, np.array(cells, dtype=np.float64), nan_to_null=True)
    if kinds != {str}:
        cells = [(as_text or _text)(cell) for cell in cells]
    try:
        return pl.Series(name, cells, dtype=pl.String)
    except UnicodeEncodeError:
        return from_objects(name, [cell and cell.encode(errors="replace") for cell in cells])


def _text(cell: object) -> str | None:
    if isinstance(cell, float) and len(str(cell).partition(".")[2]) == 3 and "e" not in str(cell):
        return f"{cell}0"  # 1.234 could be taken for a thousand and something
    return _plain_text(cell)


def _plain_text(cell: object) -> str | None:
    return (cell.decode(errors="replace") if isinstance(cell, bytes) else cell_text(cell)) or None
