"""Keeping a spreadsheet from running the text in a CSV file."""

from collections.abc import Iterable

import polars as pl

from oddrows.parsing.formats import CellFormat
from oddrows.parsing.numbers import exact_pattern, written_numbers
from oddrows.table.names import distinct_names

#: What starts a formula. A minus sign does not, if only a plain number follows it. The report's
#: script uses this pattern too.
LIKE_FORMULA = r"^[\t\r]*(?:[+=@]|-(?:[^0-9]|$|[0-9]+(?:[^0-9.,]|[.,][0-9]*[^0-9])))"


def guard_formulas(frame: pl.DataFrame, names_too: bool = True) -> tuple[pl.DataFrame, int]:
    """Put an apostrophe before each cell or name that a spreadsheet would run, and count them."""
    suspects = frame.select(pl.col(pl.String).str.contains(LIKE_FORMULA))
    guarded = [_guarded(frame[column.name]) for column in suspects if column.any()]
    frame = frame.with_columns(column for column, count in guarded if count)
    names, n_names = _guarded(pl.Series(frame.columns if names_too else [], dtype=pl.String))
    if n_names:
        frame.columns = list(distinct_names(names.to_list()))
    return frame, n_names + sum(count for _, count in guarded)


def signed_numbers(texts: Iterable[str]) -> list[str]:
    """Of these texts, the different ones that start like a formula but are numbers, such as +5%."""
    text = pl.Series(list(texts), dtype=pl.String)
    text = text.filter(text.str.contains(LIKE_FORMULA)).unique(maintain_order=True)
    return text.filter(_is_number(text)).to_list()


def _is_number(text: pl.Series) -> pl.Series:
    is_exact = text.str.contains(exact_pattern(".,"))
    if is_exact.all():
        return is_exact
    return is_exact | written_numbers(text, CellFormat()).is_not_null()


def _guarded(text: pl.Series) -> tuple[pl.Series, int]:
    rows = text.str.contains(LIKE_FORMULA).arg_true()
    if len(rows):
        rows = rows.filter(~_is_number(text.gather(rows)))
    if not len(rows):
        return text, 0
    return text.clone().scatter(rows, "'" + text.gather(rows)), len(rows)
