"""Finding a review's rows in a table by their cells, however a spreadsheet has retyped them.

A spreadsheet that saves a file again respells dates, drops seconds and leading zeros, rounds long
fractions and writes TRUE for true. So cells are compared by what they mean.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from oddrows.arrays import Floats, Ints
from oddrows.conventions.calendar import MINUTES_IN_A_DAY, SERIAL_OF_1970, SERIALS
from oddrows.methods.ordered import find_sorted, nearest_sorted
from oddrows.methods.subsets import present
from oddrows.parsing.formats import CellFormat
from oddrows.preprocess import cells
from oddrows.table.limits import EXCEL_INEXACT
from oddrows.table.table import Table

NO_MATCH = -1

# Excel saves a fraction in a CSV file with as few as nine digits, and any number with 15.
_ROUNDING = 1e-8


class Matches(NamedTuple):
    """A number for each set of equal rows: in the review, and in the table or `NO_MATCH`."""

    of_review: Ints
    of_table: Ints


class _ParsedCells(NamedTuple):
    #: Numbers, and dates as whole minutes; NaN for any other cell.
    numbers: Floats
    #: The text of each of those other cells.
    words: pl.Series
    has_dates: bool


def match_rows(review: Table, table: Table, names: Sequence[str]) -> Matches:
    """Compare these columns in turn, each only in the rows that still match."""
    candidates = np.arange(len(table) if len(review) else 0)
    of_review, of_candidates = np.zeros(len(review), np.int64), np.zeros_like(candidates)
    for name in names if len(review) else ():
        (wanted, wanted_format), (found, found_format) = _column(review, name), _column(table, name)
        if not (cells.is_flat(wanted) and cells.is_flat(found)):
            continue  # each format spells a list or bytes in its own way
        review_codes, codes = _coded(wanted, wanted_format, found.gather(candidates), found_format)
        base = review_codes.max() + 1
        keys, of_review = np.unique(of_review * base + review_codes, return_inverse=True)
        of_candidates = find_sorted(keys, of_candidates * base + codes)
        is_kept = (codes != NO_MATCH) & (of_candidates >= 0)
        candidates, of_candidates = candidates[is_kept], of_candidates[is_kept]
    of_table = np.full(len(table), NO_MATCH)
    of_table[candidates] = of_candidates
    return Matches(of_review, of_table)


def unguarded(text: pl.Series) -> pl.Series:
    """Without the apostrophe that keeps a spreadsheet from running a cell."""
    return text.str.replace(r"^'(\s*[-+=@])", "$1")


def _column(table: Table, name: str) -> tuple[pl.Series, CellFormat]:
    return table.series(table.find_position(name)), table.formats.get(
        table.find(name), CellFormat()
    )


def _coded(
    wanted: pl.Series, wanted_format: CellFormat, found: pl.Series, found_format: CellFormat
) -> tuple[Ints, Ints]:
    """Equal codes for equal cells, under the reading of the review's cells that matches most."""
    target = _parsed(found, found_format, day_first=True)
    readings = [_parsed(wanted, wanted_format, day_first=True)]
    if wanted.dtype == pl.String and found_format.decimal not in (None, wanted_format.decimal):
        # A column with a word in it is written to any format as the text that it was.
        readings.append(_parsed(wanted, found_format, day_first=True))
    if target.has_dates:
        month_first = _parsed(wanted, wanted_format, day_first=False)
        readings += [month_first, _from_serial_days(readings[0])]
    if pl.Float32 in (wanted.dtype, found.dtype):
        target, *readings = map(_in_single_precision, (target, *readings))
    coded = [(_codes(reading, reading), _codes(target, reading)) for reading in readings]
    return max(coded, key=lambda pair: np.count_nonzero(pair[1] != NO_MATCH))


def _parsed(series: pl.Series, cell_format: CellFormat, day_first: bool) -> _ParsedCells:
    """`day_first` settles only the dates that the file's own cells do not."""
    cell_format = cell_format.otherwise(CellFormat(day_first=day_first))
    if has_dates := cells.is_date(series):
        numbers = _minutes(series, cell_format)
    else:
        series = series if cells.is_quantity(series) else unguarded(cells.as_text(series))
        numbers = cells.read_numbers(series, cell_format).values.copy()
    if not len(unread := np.flatnonzero(np.isnan(numbers))):
        return _ParsedCells(numbers, pl.Series(dtype=pl.String), has_dates)
    text = cells.as_text(series.gather(unread)).fill_null("")
    if (has_digits := text.str.contains(r"\d")).any() and not has_dates:
        numbers[unread[has_digits.to_numpy()]] = _minutes(text.filter(has_digits), cell_format)
        text = text.filter(np.isnan(numbers[unread]))
        has_dates = len(text) < len(unread)
    words = cells.as_words(text).str.replace_all(r"\s+", " ")
    return _ParsedCells(numbers, cells.without_blanks(words).fill_null(""), has_dates)


def _from_serial_days(parsed: _ParsedCells) -> _ParsedCells:
    """As if they were dates that have lost their format."""
    is_serial = (parsed.numbers >= SERIALS[0]) & (parsed.numbers <= SERIALS[1])
    minutes = _whole_minutes(parsed.numbers - SERIAL_OF_1970)
    return parsed._replace(numbers=np.where(is_serial, minutes, parsed.numbers))


def _in_single_precision(parsed: _ParsedCells) -> _ParsedCells:
    with np.errstate(over="ignore"):
        return parsed._replace(numbers=parsed.numbers.astype(np.float32).astype(np.float64))


def _minutes(series: pl.Series, cell_format: CellFormat) -> Floats:
    return _whole_minutes(cells.read_dates(series, cell_format).values)


def _whole_minutes(days: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return np.floor(days * MINUTES_IN_A_DAY + 1e-4)


def _codes(found: _ParsedCells, wanted: _ParsedCells) -> Ints:
    """Which of the wanted values each cell has, or `NO_MATCH`."""
    numbers = np.unique(present(wanted.numbers))
    codes = _nearest(numbers, found.numbers)
    if len(found.words):
        words = wanted.words.unique(maintain_order=True)
        codes[np.isnan(found.numbers)] = found.words.replace_strict(
            words, len(numbers) + np.arange(len(words)), default=NO_MATCH, return_dtype=pl.Int64
        )
    return codes


def _nearest(ascending: Floats, values: Floats) -> Ints:
    if not len(ascending):
        return np.full(len(values), NO_MATCH)
    nearest = nearest_sorted(ascending, values)
    size, is_fraction = np.abs(values), values != np.rint(values)
    tolerance = size * np.select([is_fraction, size >= EXCEL_INEXACT], [_ROUNDING, 1e-14])
    return np.where(np.abs(ascending[nearest] - values) <= tolerance, nearest, NO_MATCH)
