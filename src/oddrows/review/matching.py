"""Finding a review's rows in a table by their cells, however a spreadsheet has retyped them.

A spreadsheet that saves a file again respells dates, drops seconds and leading zeros, rounds long
fractions and writes TRUE for true. So cells are compared by what they mean.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from oddrows.arrays import Floats, Ints
from oddrows.methods.ordered import find_sorted, nearest_sorted
from oddrows.parsing.dates import SERIAL_OF_1970, SERIALS
from oddrows.parsing.formats import CellFormat
from oddrows.parsing.words import MISSING
from oddrows.preprocess import cells
from oddrows.table.table import Table

NO_MATCH = -1

# Excel saves a fraction in a CSV file with as few as nine digits, and any number with 15.
_ROUNDING = 1e-8
_MINUTES_IN_A_DAY = 1_440


class Matches(NamedTuple):
    """A number for each set of equal rows: in the review, and in the table or `NO_MATCH`."""

    of_review: Ints
    of_table: Ints


class _Meanings(NamedTuple):
    #: Numbers, and dates as whole minutes; NaN for any other cell.
    numbers: Floats
    words: pl.Series


def match_rows(review: Table, table: Table, names: Sequence[str]) -> Matches:
    """Compare these columns. Each leaves fewer of the table's rows to read in the next."""
    candidates = np.arange(len(table))
    ours, theirs = np.zeros(len(review), np.int64), np.zeros(len(table), np.int64)
    for name in names if len(review) else ():
        own, other = (each.frame[each.find(name)] for each in (table, review))
        if not (cells.is_flat(own) and cells.is_flat(other)):
            continue  # each format spells a list or bytes in its own way
        found = _meanings(table, name, candidates, day_first=True)
        readings = [_meanings(review, name, np.arange(len(review)), d) for d in (True, False)]
        readings.append(_from_serial_days(readings[0]))
        if pl.Float32 in (own.dtype, other.dtype):
            found, *readings = map(_in_single_precision, (found, *readings))
        coded = [(_codes(wanted, wanted), _codes(found, wanted)) for wanted in readings]
        our_codes, their_codes = max(coded, key=lambda pair: np.count_nonzero(pair[1] >= 0))
        base = our_codes.max() + 1
        keys, ours = np.unique(ours * base + our_codes, return_inverse=True)
        theirs = np.where(their_codes < 0, NO_MATCH, find_sorted(keys, theirs * base + their_codes))
        candidates, theirs = candidates[theirs >= 0], theirs[theirs >= 0]
    of_table = np.full(len(table), NO_MATCH)
    of_table[candidates] = theirs if len(review) else NO_MATCH
    return Matches(ours, of_table)


def unguarded(text: pl.Series) -> pl.Series:
    """Without the apostrophe that keeps a spreadsheet from running a cell."""
    return text.str.replace(r"^'(\s*[-+=@])", "$1")


def _meanings(table: Table, name: str, rows: Ints, day_first: bool) -> _Meanings:
    """`day_first` settles only the dates that the file's own cells do not."""
    name = table.find(name)
    series = table.series(table.names.index(name)).gather(rows)
    cell_format = table.formats.get(name, CellFormat()).otherwise(CellFormat(day_first=day_first))
    blank = pl.repeat("", len(rows), eager=True)
    if cells.is_date(series):
        return _Meanings(_minutes(series, cell_format), blank)
    text = unguarded(cells.as_text(series).fill_null(""))
    typed = series if cells.is_quantity(series) else text
    numbers = cells.read_numbers(typed, cell_format).values.copy()
    unread = np.flatnonzero(np.isnan(numbers) & text.str.contains(r"\d").to_numpy())
    numbers[unread] = _minutes(text.gather(unread), cell_format)
    words = cells.as_words(text).str.replace_all(r"\s+", " ")
    return _Meanings(numbers, words.set(words.is_in(list(MISSING)), ""))


def _from_serial_days(meanings: _Meanings) -> _Meanings:
    """As if they were dates that have lost their format."""
    is_serial = (meanings.numbers >= SERIALS[0]) & (meanings.numbers <= SERIALS[1])
    minutes = _whole_minutes(meanings.numbers - SERIAL_OF_1970)
    return meanings._replace(numbers=np.where(is_serial, minutes, meanings.numbers))


def _in_single_precision(meanings: _Meanings) -> _Meanings:
    with np.errstate(over="ignore"):
        return meanings._replace(numbers=meanings.numbers.astype(np.float32).astype(np.float64))


def _minutes(series: pl.Series, cell_format: CellFormat) -> Floats:
    return _whole_minutes(cells.read_dates(series, cell_format).values)


def _whole_minutes(days: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return np.floor(days * _MINUTES_IN_A_DAY + 1e-4)


def _codes(found: _Meanings, wanted: _Meanings) -> Ints:
    """Which of the wanted values each cell has, or `NO_MATCH`."""
    numbers = np.unique(wanted.numbers[~np.isnan(wanted.numbers)])
    words = wanted.words.filter(np.isnan(wanted.numbers)).unique(maintain_order=True)
    by_word = found.words.replace_strict(
        words, len(numbers) + np.arange(len(words)), default=NO_MATCH, return_dtype=pl.Int64
    )
    return np.where(np.isnan(found.numbers), by_word.to_numpy(), _nearest(numbers, found.numbers))


def _nearest(ascending: Floats, values: Floats) -> Ints:
    if not len(ascending):
        return np.full(len(values), NO_MATCH)
    nearest = nearest_sorted(ascending, values)
    size = np.abs(values)
    tolerance = size * np.select([values != np.rint(values), size >= 1e15], [_ROUNDING, 1e-14])
    return np.where(np.abs(ascending[nearest] - values) <= tolerance, nearest, NO_MATCH)
