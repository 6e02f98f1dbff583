"""What a training column holds: numbers, dates, booleans, categories, or nothing to score."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from oddrows.conventions.names import is_code_name, is_dotted_code_name
from oddrows.conventions.placeholders import MAY_BE_PLACEHOLDER, MISSING_ANYWHERE, PLAIN_PLACEHOLDER
from oddrows.conventions.units import UNIT
from oddrows.errors import TooLargeError
from oddrows.methods.subsets import spaced
from oddrows.parsing import dates, durations, numbers
from oddrows.parsing.booleans import TRUTH, are_booleans
from oddrows.parsing.formats import CellFormat
from oddrows.parsing.words import category_key, tidy, usual_spellings
from oddrows.preprocess import cells, identifiers
from oddrows.preprocess.cells import ParsedColumn
from oddrows.preprocess.columns import Column, Kind, Notation
from oddrows.preprocess.left_out import FREE_TEXT, IDENTIFIER, MANY_CATEGORIES, NESTED
from oddrows.table import cell_formats
from oddrows.table.far_dates import far_dates
from oddrows.table.limits import MOST_CATEGORIES
from oddrows.table.table import Table

# Past this share of words, a few numbers are categories too, like 1, 2 and "3 or more".
_MOST_INVALID = 0.05
_FEW_VALUES = 12
_LEAST_IN_UNIT = 0.75
_PREVIEW_ROWS, _SAMPLED_ROWS = 50, 1_000
_NOTATION_SIGNS: dict[Notation, re.Pattern[str]] = {
    "h:mm:ss": re.compile(":..[:.,]"),
    "h:mm": re.compile(":"),
    "percent": re.compile("%"),
}
_DAY_FIRST = CellFormat(day_first=True)
_REGION_CODE = re.compile(r"[A-Z]{2,5}")

#: A column and its cells, or why it is left out.
_Reading = tuple[Column, ParsedColumn] | str


class Inferred(NamedTuple):
    column: Column
    cells: ParsedColumn
    #: Why it cannot be scored, if so. It then counts as text, with no categories and no cells.
    left_out: str | None = None


def infer_column(
    series: pl.Series, cell_format: CellFormat | None, keep_identifiers: bool
) -> Inferred:
    """`keep_identifiers` keeps free text too."""
    found = _read(series, cell_format and cell_format.settled(), keep_identifiers)
    if isinstance(found, str):
        return Inferred(Column(series.name, Kind.CATEGORY), ParsedColumn(np.empty(0)), found)
    return Inferred(*found)


def infer_column_at(table: Table, position: int, keep_identifiers: bool) -> Inferred:
    cell_format = table.formats.get(table.names[position])
    return infer_column(table.series(position), cell_format, keep_identifiers)


def _read(series: pl.Series, cell_format: CellFormat | None, keep_identifiers: bool) -> _Reading:
    name = series.name
    if not cells.is_flat(series):
        return NESTED
    if far_dates(series):  # as text they are invalid cells, or missing if they are many
        series = cells.as_text(series)
    if cells.is_date(series):
        return Column(name, Kind.DATE), cells.read_dates(series, CellFormat())
    if cells.is_quantity(series) or series.null_count() == len(series):
        read = cells.read_numbers(series, CellFormat())
        is_time = isinstance(series.dtype, pl.Duration | pl.Time)
        notation: Notation = "h:mm:ss" if is_time else "plain"
        return _numbers(series, read, CellFormat(), keep_identifiers, notation)
    if series.dtype != pl.String:
        return _categories(series, keep_identifiers)

    # A frame's column has no format yet, and needs none if its numbers are plain.
    plain = numbers.plain_numbers(series, cell_format and cell_format.decimal)
    if plain.null_count() == series.null_count():
        cell_format = cell_format or CellFormat(".")
        read = cells.read_numbers(plain, cell_format)
        return _numbers(series, read, cell_format, keep_identifiers, "plain")
    sample = _sample_of(series)
    are_codes = is_dotted_code_name(name) and numbers.mixes_codes(sample)
    if sample.str.contains(r"\d").any() and not are_codes:
        cell_format = cell_format or cell_formats.column_format(series).settled()
        as_numbers = _number_format(sample, cell_format)
        as_dates = CellFormat(day_first=cell_format.day_first is not False)
        if tried := _most_read_as(cells.read_numbers, sample, as_numbers):
            read = cells.read_numbers(series, tried)
            if _are_values(read):
                return _numbers(series, read, tried, keep_identifiers, _notation(series, tried))
        elif tried := _most_read_as(cells.read_dates, sample, as_dates):
            tried = tried._replace(day_first=cell_format.day_first)
            read = cells.read_dates(series, tried)
            if _are_values(read):
                if pivot_year := dates.find_pivot_year(name, read.values):
                    tried = tried._replace(pivot_year=pivot_year)
                    read = cells.read_dates(series, tried)
                return Column(name, Kind.DATE, cell_format=tried), read
    return _categories(series, keep_identifiers)


def _sample_of(series: pl.Series) -> pl.Series:
    """Cells from all along a column."""
    present = series.drop_nulls()
    return present if len(present) <= _SAMPLED_ROWS else present.sample(_SAMPLED_ROWS, seed=0)


def _most_read_as(
    read_as: Callable[[pl.Series, CellFormat], ParsedColumn],
    sample: pl.Series,
    cell_format: CellFormat,
) -> CellFormat | None:
    """The format, with any placeholders, if most other cells can be read in this way."""
    read = read_as(sample, cell_format)
    if read.invalid is not None and len(np.unique(read.known)) > _FEW_VALUES:
        words = Counter(cells.as_words(sample.filter(read.invalid)).to_list())
        allowed = MAY_BE_PLACEHOLDER if _are_most(read) else PLAIN_PLACEHOLDER
        many = (word for word, n in words.items() if not _are_few(n, len(sample) - n))
        if common := list(filter(allowed.fullmatch, many)):
            cell_format = cell_format._replace(placeholders=tuple(sorted(common)))
            read = read_as(sample, cell_format)
    return cell_format if _are_most(read) else None


def _number_format(sample: pl.Series, given: CellFormat) -> CellFormat:
    unit = _shared_unit(sample)
    currencies = sample.to_frame().select(numbers.currency_in(pl.first())).to_series()
    abbreviated = numbers.are_abbreviated(sample)
    return given._replace(
        unit="" if abbreviated and unit.lower() in ("m", "b") else unit,
        abbreviated=abbreviated,
        mixes_currencies=not unit and currencies.drop_nulls().n_unique() > 1,
        minutes_first=durations.find_minutes_first(sample),
    )


def _shared_unit(sample: pl.Series) -> str:
    """The unit or currency that most cells have, if not too many have another."""
    units = Counter(sample.to_frame().select(numbers.unit_in(pl.first())).to_series().drop_nulls())
    unit, count = units.most_common(1)[0] if units else ("", 0)
    if count <= len(sample) / 2:
        return ""
    # Freely mixed currencies can still be read as bare amounts, but no other unit can.
    if numbers.is_currency(unit):
        return unit if _are_few(units.total() - count, count) else ""
    return unit if UNIT.fullmatch(unit) and count >= _LEAST_IN_UNIT * units.total() else ""


def _are_few(n_others: int, n_usual: int) -> bool:
    return n_others <= max(2, n_usual**0.5, _MOST_INVALID * n_usual)


def _are_most(read: ParsedColumn) -> bool:
    return read.n_invalid == 0 or len(read.known) > read.n_invalid


def _are_values(read: ParsedColumn) -> bool:
    """Whether the cells that were not read are invalid, and not the rest of some categories."""
    are_few = _are_few(read.n_invalid, len(read.known))
    return _are_most(read) and (are_few or len(np.unique(read.known)) > _FEW_VALUES)


def _numbers(
    series: pl.Series,
    read: ParsedColumn,
    cell_format: CellFormat,
    keep_identifiers: bool,
    notation: Notation,
) -> _Reading:
    name = series.name
    # Only the sample is tried first, because numbers that are not dates are slow to rule out.
    if identifiers.may_be_dates(name, read.values) and _are_dates(_sample_of(series)):
        return Column(name, Kind.DATE), cells.read_dates(series, _DAY_FIRST)
    if not keep_identifiers and not np.isnan(read.values).all():
        is_whole = identifiers.are_whole(read.values)
        is_code = identifiers.holds_codes(name, read.values)
        if (is_whole or is_code) and _are_bare(series):
            if is_whole and identifiers.is_serial(name, read.values):
                return IDENTIFIER
            if is_code or _is_zero_padded(series):
                return _categories(series, keep_identifiers)
    column = Column(name, Kind.NUMBER, cell_format=cell_format, notation=notation)
    return replace(column, single_precision=series.dtype == pl.Float32), read


def _notation(text: pl.Series, cell_format: CellFormat) -> Notation:
    if cell_format.minutes_first:
        return "h:mm:ss"
    preview = spaced(text.drop_nulls(), _PREVIEW_ROWS).to_list()
    values = [cell for cell in preview if re.search(r"\d", cell)]
    for notation, sign in _NOTATION_SIGNS.items():
        if 2 * sum(map(bool, map(sign.search, values))) > len(values):
            return notation
    return "plain"


def _are_dates(sample: pl.Series) -> bool:
    read = cells.read_dates(sample, _DAY_FIRST)
    return _are_most(read) and _are_few(read.n_invalid, len(read.known))


def _are_bare(series: pl.Series) -> bool:
    """Whether numbers are written without the unit, currency or colon of a measurement."""
    if series.dtype != pl.String:
        return series.dtype.is_numeric()
    sample = _sample_of(series)
    return sample.str.contains(numbers.BARE).sum() > sample.str.contains("[0-9]").sum() / 2


def _is_zero_padded(series: pl.Series) -> bool:
    sample = _sample_of(series)
    return sample.dtype == pl.String and sample.str.contains(r"^\s*0[0-9]{2,}\s*$").sum() > 1


def _categories(series: pl.Series, keep_identifiers: bool) -> _Reading:
    text = cells.as_text(series).drop_nulls()
    # Each category may have a few spellings, but a million are not worth going through.
    if (n_spellings := text.n_unique()) > 2 * MOST_CATEGORIES:
        return _too_many(text, n_spellings, keep_identifiers)
    spellings = _counted_spellings(text)
    is_boolean = are_booleans(spellings)
    key = (lambda word: str(TRUTH[word.lower()])) if is_boolean else category_key
    totals: Counter[str] = Counter()
    for spelling, name in usual_spellings(spellings, key).items():
        totals[name] += spellings[spelling]
    names = tuple(sorted(totals, key=lambda name: (-totals[name], key(name))))
    counts = tuple(totals[name] for name in names)
    if len(counts) > MOST_CATEGORIES or (
        not keep_identifiers and _mostly_differ(len(counts), sum(counts))
    ):
        return _too_many(text, len(counts), keep_identifiers)
    column = Column(series.name, Kind.BOOLEAN if is_boolean else Kind.CATEGORY, names, counts)
    return column, cells.read_categories(series, column)


def _counted_spellings(text: pl.Series) -> Counter[str]:
    found: Counter[str] = Counter()
    for spelling, count in text.rename("spelling").value_counts().iter_rows():
        found[tidy(spelling)] += count
    present = Counter(
        {name: n for name, n in found.items() if name.lower() not in MISSING_ANYWHERE}
    )
    # Among EU and APAC, or FR and DE, NA is a place.
    are_codes = all(_REGION_CODE.fullmatch(name) and name.lower() not in TRUTH for name in present)
    if present and are_codes and found["NA"]:
        present["NA"] = found["NA"]
    # No program writes a missing cell as Na, which is sodium.
    if found["Na"] and not all(name.lower() in TRUTH for name in present):
        present["Na"] = found["Na"]
    return present


def _mostly_differ(n_distinct: int, n_cells: int) -> bool:
    return n_distinct == n_cells > 2 or n_distinct > max(_FEW_VALUES, n_cells / 2)


def _too_many(text: pl.Series, n_distinct: int, keep_identifiers: bool) -> str:
    if keep_identifiers:
        raise TooLargeError(
            f"Column {text.name!r} has {n_distinct:,} categories, and the limit is "
            f"{MOST_CATEGORIES:,}. Leave it out, or group them."
        )
    if is_code_name(text.name):
        return IDENTIFIER
    if n_distinct > MOST_CATEGORIES and not _mostly_differ(n_distinct, len(text)):
        return MANY_CATEGORIES
    sample = cells.without_blanks(_sample_of(text))
    return IDENTIFIER if sample.str.contains(r"^\S*\d\S*$").all() else FREE_TEXT
