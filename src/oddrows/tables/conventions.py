"""Settling how text spells its numbers and dates, from the cells that can be read only one way."""

from __future__ import annotations

import polars as pl

from oddrows.tables import dates, numbers
from oddrows.tables.spelling import Spelling

_SAMPLE = 1_000


def sample_of(series: pl.Series) -> pl.Series:
    """Cells from all along a column."""
    present = series.drop_nulls()
    return present if len(present) <= _SAMPLE else present.sample(_SAMPLE, seed=0)


def column_spelling(text: pl.Series) -> Spelling:
    sample = sample_of(text)
    has_dates = sample.str.contains(dates.EITHER_ORDER).any()
    return Spelling(_find_decimal(text, sample), dates.find_day_first(text) if has_dates else None)


def _find_decimal(text: pl.Series, sample: pl.Series) -> str | None:
    mark = _decimal_by_vote(sample)
    if mark is None and len(sample) < len(text) and sample.str.contains(numbers.AMBIGUOUS).any():
        return _decimal_by_vote(text)
    return mark


def _decimal_by_vote(text: pl.Series) -> str | None:
    marked = text.filter(text.str.contains("[.,]")).str.strip_chars()
    if marked.is_empty():
        return None
    votes = (numbers.decimal_votes(pl.first(), mark).sum().alias(mark) for mark in ".,")
    points, commas = marked.to_frame().select(votes).row(0)
    return None if points == commas == 0 else "," if commas > points else "."
