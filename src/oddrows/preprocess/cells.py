"""One column of a Polars frame, read as numbers, dates or categories."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from oddrows.arrays import Bools, Floats
from oddrows.conventions.calendar import MICROSECONDS_IN_A_DAY
from oddrows.conventions.placeholders import MISSING_AMONG_NUMBERS, MISSING_ANYWHERE
from oddrows.errors import CellTypeError
from oddrows.methods.subsets import present
from oddrows.parsing import dates, numbers
from oddrows.parsing.formats import CellFormat
from oddrows.parsing.words import cell_text
from oddrows.preprocess.columns import Column, Kind
from oddrows.table.far_dates import dates_as_text, far_dates

_HOUR = 3_600_000_000
# Up to here, Python is quicker than the fixed cost of a Polars query.
_FEW_CELLS = 200
_LONGEST_MISSING = max(map(len, MISSING_ANYWHERE))
Parser = Callable[[pl.Series], pl.Series]


class ParsedColumn(NamedTuple):
    #: NaN where a cell is missing or invalid.
    values: Floats
    #: None if no cell is invalid.
    invalid: Bools | None = None

    @property
    def known(self) -> Floats:
        return present(self.values)

    @property
    def n_invalid(self) -> int:
        return 0 if self.invalid is None else int(self.invalid.sum())


def read_column(series: pl.Series, column: Column, cell_format: CellFormat) -> ParsedColumn:
    if not is_flat(series):
        raise CellTypeError(f"Column {series.name!r} holds lists or objects, not a {column.kind}.")
    if column.is_categorical:
        return read_categories(series, column)
    if column.kind == Kind.DATE:
        return read_dates(series, cell_format)
    return read_numbers(series, cell_format)


def is_flat(series: pl.Series) -> bool:
    dtype = series.dtype
    return not (dtype.is_nested() or isinstance(dtype, pl.Object | pl.Binary | pl.BaseExtension))


def is_date(series: pl.Series) -> bool:
    return isinstance(series.dtype, pl.Date | pl.Datetime)


def is_quantity(series: pl.Series) -> bool:
    return series.dtype.is_numeric() or isinstance(series.dtype, pl.Duration | pl.Time)


def read_numbers(series: pl.Series, cell_format: CellFormat) -> ParsedColumn:
    invalid = None
    if isinstance(series.dtype, pl.Duration | pl.Time):
        values = _floats(series.cast(pl.Duration("us")).to_physical()) / _HOUR
    elif series.dtype.is_numeric() or series.dtype == pl.Boolean:
        values = _floats(series)
    else:
        text, decimal, unit = as_text(series), cell_format.decimal, cell_format.unit
        if unit:
            text = text.str.strip_chars().str.strip_suffix(unit).str.strip_chars()
        plain = numbers.plain_numbers(text, decimal)
        written = partial(numbers.written_numbers, cell_format=cell_format)
        values, invalid = _complete(text, plain, written, cell_format)
    infinite = np.isinf(values)
    if not infinite.any():
        return ParsedColumn(values, invalid)
    invalid = infinite if invalid is None else infinite | invalid
    return ParsedColumn(np.where(infinite, np.nan, values), invalid)


def read_dates(series: pl.Series, cell_format: CellFormat) -> ParsedColumn:
    if is_date(series) and not far_dates(series):
        zone = getattr(series.dtype, "time_zone", None)
        moments = series.cast(pl.Datetime("us", zone), strict=False).to_physical()
        return ParsedColumn(_floats(moments) / MICROSECONDS_IN_A_DAY)
    if series.dtype.is_numeric():
        days = _floats(dates.from_numbers(series)) / MICROSECONDS_IN_A_DAY
        unread = np.isnan(days) & ~np.isnan(_floats(series))
        return ParsedColumn(days, unread if unread.any() else None)
    text = as_text(series)
    plain = dates.plain_dates(text)
    written = partial(
        dates.written_dates, day_first=cell_format.day_first, pivot_year=cell_format.pivot_year
    )
    values, invalid = _complete(text, plain, written, cell_format)
    return ParsedColumn(values / MICROSECONDS_IN_A_DAY, invalid)


def read_categories(series: pl.Series, column: Column) -> ParsedColumn:
    text = as_text(series)
    if len(text) <= _FEW_CELLS:
        return ParsedColumn(np.array([column.code(cell or "") for cell in text.to_list()], float))

    def codes(distinct: pl.Series) -> pl.Series:
        return pl.Series([column.code(cell) for cell in distinct.to_list()], dtype=pl.Float64)

    return ParsedColumn(_floats(_once_for_each(text, codes)))


def as_text(series: pl.Series) -> pl.Series:
    if series.dtype.is_float():
        return series.cast(pl.String).str.strip_suffix(".0")
    if is_date(series):
        return dates_as_text(series)
    if series.dtype == pl.Duration:
        return pl.Series(series.name, [cell_text(cell) or None for cell in series], pl.String)
    return series.cast(pl.String)


def as_words(text: pl.Series) -> pl.Series:
    return text.str.strip_chars().str.to_lowercase()


def without_blanks(text: pl.Series, keep: Sequence[str] = ()) -> pl.Series:
    """Without padding, and null where a cell stands for a missing one and is not among `keep`."""
    text = text.str.strip_chars()
    short = (text.str.len_bytes() <= _LONGEST_MISSING).arg_true()
    blank = short.filter(text.gather(short).str.to_lowercase().is_in(list(MISSING_ANYWHERE)))
    if len(blank) and keep:
        blank = blank.filter(~text.gather(blank).is_in(keep))
    return text.scatter(blank, None) if len(blank) else text


def _floats(series: pl.Series) -> Floats:
    return series.cast(pl.Float64).to_numpy()


def _once_for_each(text: pl.Series, parse: Parser) -> pl.Series:
    """`parse(text)`, which sees each distinct cell only once."""
    distinct = text.drop_nulls().unique(maintain_order=True)
    return text.replace_strict(distinct, parse(distinct), default=None)


def _complete(
    text: pl.Series, plain: pl.Series, read_rest: Parser, cell_format: CellFormat
) -> ParsedColumn:
    """Give the cells that the quick pass could not read to a slower one. The rest are invalid."""
    values = _floats(plain)
    if plain.null_count() == text.null_count():
        return ParsedColumn(values)
    rows = (plain.is_null() & text.is_not_null()).arg_true()
    rows = rows.filter(
        ~as_words(text.gather(rows)).is_in([*MISSING_AMONG_NUMBERS, *cell_format.placeholders])
    )
    if rows.is_empty():
        return ParsedColumn(values)
    values, places = values.copy(), rows.to_numpy()
    values[places] = _floats(_once_for_each(text.gather(rows), read_rest))
    invalid = np.zeros(len(values), dtype=bool)
    invalid[places] = np.isnan(values[places])
    return ParsedColumn(values, invalid if invalid.any() else None)
