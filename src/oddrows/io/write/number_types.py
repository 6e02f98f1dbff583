"""Which columns that were read as text can be written as numbers, with nothing lost."""

from collections.abc import Sequence
from typing import TypeVar

import polars as pl

from oddrows.conventions.names import is_amount_name, is_code_name, is_dotted_code_name
from oddrows.parsing.numbers import EXACT_WHOLE, exact_pattern
from oddrows.table.table import Table

#: For each column that was read as text: the first of `_NARROW_TO_WIDE` that holds it.
NumberTypes = dict[str, type[pl.DataType]]
_NARROW_TO_WIDE = (pl.Null, pl.Int64, pl.Float64, pl.String)

_Frame = TypeVar("_Frame", pl.DataFrame, pl.LazyFrame)

#: So many first rows show whether a column holds codes.
PREVIEW_ROWS = 5_000
_FEWEST_COMMON = 5
_USUAL_SHARE = 0.8


def text_columns(table: Table) -> list[pl.Series]:
    """Those of a text file or a workbook that were read as text."""
    read = table.formats if table.style else {}
    return [column for column in table.frame if column.dtype == pl.String and column.name in read]


def find_number_types(table: Table) -> NumberTypes:
    return {c.name: _narrowest_type(c, table.formats[c.name].decimal) for c in text_columns(table)}


def widest_types(batches: Sequence[NumberTypes]) -> NumberTypes:
    """The types that hold every batch."""
    shared = (name for name in batches[0] if all(name in types for types in batches))
    return {
        name: max((types[name] for types in batches), key=_NARROW_TO_WIDE.index) for name in shared
    }


def with_numbers(frame: _Frame, types: NumberTypes) -> _Frame:
    """A blank or NA becomes null."""
    return frame.with_columns(
        pl.col(name).str.replace(",", ".", literal=True).cast(dtype, strict=False)
        for name, dtype in types.items()
        if dtype.is_numeric()
    )


def are_dotted_codes(text: pl.Series) -> bool:
    """Whether a last zero, as in 1.10, is part of a code, and not padding to the usual decimals."""
    if is_code_name(text.name) or is_dotted_code_name(text.name):
        are_whole = text.str.contains("^(?:[0-9]+[.,]0|NA)?$").all()
        return text.str.contains("[.,][0-9]*0$").any() and not are_whole
    preview = text.head(PREVIEW_ROWS)
    if not (is_padded := preview.str.contains("[.,][0-9]+0$")).any():
        return False
    widths = preview.str.extract("[.,]([0-9]+)$").str.len_bytes()
    # If 1.1 and 1.10 are both common, they differ. A few of 1.50 among many of 1.5 are typos.
    if _has_equal_numbers(preview.filter(widths.is_not_null()), len(preview)):
        return True
    if is_amount_name(text.name):
        return False
    is_usual = (widths == widths.filter(is_padded).max()).sum() >= _USUAL_SHARE * widths.count()
    if is_usual or 2 * preview.n_unique() > len(preview):
        return False
    return not preview.filter(is_padded).str.strip_chars_end("0").is_in(preview.implode()).all()


def _has_equal_numbers(fractions: pl.Series, n_rows: int) -> bool:
    """Whether two common texts differ only in their last zeros."""
    is_common = fractions.unique_counts() >= max(_FEWEST_COMMON, n_rows // 100)
    common = fractions.unique(maintain_order=True).filter(is_common)
    return common.str.strip_chars_end("0").n_unique() < len(common)


def _narrowest_type(text: pl.Series, decimal: str | None) -> type[pl.DataType]:
    def holds_only(pattern: str) -> bool:
        parts = text.head(_FEWEST_COMMON), text  # most columns that fail do so at once
        return all(part.str.contains(f"^(?:{pattern}|NA)?$").all() for part in parts)

    if holds_only(""):
        return pl.Null
    if holds_only(EXACT_WHOLE):
        return pl.Int64
    are_numbers = holds_only(exact_pattern(decimal)) and not are_dotted_codes(text)
    return pl.Float64 if are_numbers else pl.String
