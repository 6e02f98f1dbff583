"""Cells in the form that each kind of output needs: inert text for CSV, real numbers elsewhere."""

import json
from collections.abc import Callable, Container

import polars as pl

from oddrows.parsing.formats import CellFormat
from oddrows.parsing.numbers import EXACT_WHOLE, exact_pattern, written_numbers
from oddrows.parsing.words import cell_text, distinct_names
from oddrows.preprocess.identifiers import is_amount_name, is_dotted_code_name
from oddrows.table.far_dates import dates_as_text, far_dates
from oddrows.table.table import Table

#: For columns of text: the first of `NARROW_TO_WIDE` that holds each without loss.
NumberTypes = dict[str, type[pl.DataType]]
NARROW_TO_WIDE = (pl.Null, pl.Int64, pl.Float64, pl.String)

_PREVIEW_ROWS, _FEWEST = 5_000, 5
_USUAL_SHARE = 0.8
_FORMULA_START = r"^[\t\r]*[-+=@]"


def guard_formulas(frame: pl.DataFrame, names_too: bool = True) -> tuple[pl.DataFrame, int]:
    """Put an apostrophe before each cell or name that a spreadsheet would run, and count them."""
    text = pl.col(pl.String)
    suspects = frame.select(
        text.str.contains(_FORMULA_START) & ~text.str.contains(exact_pattern(".,"))
    )
    guarded = [_guarded(frame[marks.name], marks.arg_true()) for marks in suspects if marks.any()]
    names = pl.Series(frame.columns)
    names, n_names = _guarded(names, (names.str.contains(_FORMULA_START) & names_too).arg_true())
    frame = frame.with_columns(column for column, _ in guarded)
    frame.columns = list(distinct_names(names.to_list())) if n_names else frame.columns
    return frame, n_names + sum(count for _, count in guarded)


def _guarded(text: pl.Series, rows: pl.Series) -> tuple[pl.Series, int]:
    if len(rows):
        rows = rows.filter(written_numbers(text.gather(rows), CellFormat()).is_null())
    if not len(rows):
        return text, 0
    return text.clone().scatter(rows, "'" + text.gather(rows)), len(rows)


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
        return _each(column, lambda cell: json.dumps(cell, ensure_ascii=False, default=str))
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


def decimal_marks(table: Table) -> dict[str, str | None]:
    """The columns that were read as text from CSV or Excel, each with its decimal mark."""
    formats = table.formats if table.style else {}
    text = (name for name, dtype in table.frame.schema.items() if dtype == pl.String)
    return {name: formats[name].decimal for name in text if name in formats}


def with_numbers(frame: pl.LazyFrame, marks: dict[str, str | None]) -> pl.LazyFrame:
    """Turn into numbers those of the marked columns that hold nothing else, but for NA."""
    return as_numbers(frame, number_types(frame, marks))


def number_types(frame: pl.LazyFrame, marks: dict[str, str | None]) -> NumberTypes:
    cells = _without_blanks(frame, marks)
    checks = (
        pl.struct(
            is_empty=cell.count() == 0,
            are_whole=cell.str.contains(f"^{EXACT_WHOLE}$").all(),
            are_numbers=cell.str.contains(exact_pattern(marks[name])).all()
            & ~are_codes(cell, name),
            are_text=pl.lit(True),
        ).alias(name)
        for name, cell in cells.items()
    )
    found = frame.select(checks).collect(engine="streaming").row(0, named=True) if cells else {}
    return {name: NARROW_TO_WIDE[[*holds.values()].index(True)] for name, holds in found.items()}


def are_codes(cell: pl.Expr, name: str) -> pl.Expr:
    """Whether a last zero, as in 1.10, is part of a code, and not padding to the usual decimals."""
    if is_dotted_code_name(name):
        return cell.str.contains("[.,][0-9]*0$").any() & ~cell.str.contains("^[0-9]+[.,]0$").all()
    if is_amount_name(name):
        return _has_twins(cell)
    start = cell.head(_PREVIEW_ROWS)
    decimals = start.str.extract("[.,]([0-9]+)$")
    is_padded, width = decimals.str.contains(".0$"), decimals.str.len_bytes()
    is_usual = (width == width.filter(is_padded).max()).mean() >= _USUAL_SHARE
    # A few of 1.50 among many of 1.5 are slips, and if 1.1 and 1.10 are both common, they differ.
    is_own = ~start.filter(is_padded).str.strip_chars_end("0").is_in(start.implode())
    repeat = 2 * start.n_unique() <= start.len()
    return is_own.any() & ~is_usual.fill_null(True) & repeat | _has_twins(cell)


def _has_twins(cell: pl.Expr) -> pl.Expr:
    """Whether two texts that are equal as numbers, like 1.1 and 1.10, are both common."""
    start = cell.head(_PREVIEW_ROWS)
    counted = start.filter(start.str.contains("[.,]")).alias("cell").value_counts()
    is_common = counted.struct.field("count") >= pl.max_horizontal(_FEWEST, start.len() // 100)
    common = counted.struct.field("cell").filter(is_common)
    return common.str.strip_chars_end("0").n_unique() < common.len()


def as_numbers(frame: pl.LazyFrame, types: NumberTypes) -> pl.LazyFrame:
    return frame.with_columns(
        cell.str.replace(",", ".", literal=True).cast(types[name])
        for name, cell in _without_blanks(frame, types).items()
        if types[name].is_numeric()
    )


def _without_blanks(frame: pl.LazyFrame, wanted: Container[str]) -> dict[str, pl.Expr]:
    names = enumerate(frame.collect_schema().names())
    return {name: pl.nth(j).replace(["", "NA"], None) for j, name in names if name in wanted}
