"""Dates outside the years 1 to 9999, which Python cannot hold and Polars cannot always print."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from oddrows.conventions.calendar import (
    FIRST_DAY,
    LAST_DAY,
    MICROSECONDS_IN_A_DAY,
    MILLISECONDS_IN_A_DAY,
)

_PER_DAY = {"D": 1, "ms": MILLISECONDS_IN_A_DAY, "us": MICROSECONDS_IN_A_DAY}
# Databases store infinity as the largest count that there is.
_INFINITE_DAYS, _INFINITE_TICKS = 2**31 - 1, 2**63 - 1


def far_dates(series: pl.Series) -> dict[int, str]:
    """The text of each such cell, by row."""
    unit = "D" if series.dtype == pl.Date else getattr(series.dtype, "time_unit", None)
    if not isinstance(series.dtype, pl.Date | pl.Datetime) or unit not in _PER_DAY:
        return {}
    counts = series.to_physical()
    is_far = (counts < FIRST_DAY * _PER_DAY[unit]) | (counts >= (LAST_DAY + 1) * _PER_DAY[unit])
    rows = is_far.arg_true()
    return {row: _text(n, unit) for row, n in zip(rows, counts.gather(rows), strict=True)}


def python_cells(series: pl.Series) -> list[Any]:
    """`series.to_list()`, with text for each far date."""
    if not (far := far_dates(series)):
        return series.to_list()
    cells = series.clone().scatter(list(far), None).to_list()
    return [far.get(row, cell) for row, cell in enumerate(cells)]


def python_rows(frame: pl.DataFrame) -> Iterator[tuple[Any, ...]]:
    for part in frame.iter_slices():
        yield from zip(*map(python_cells, part), strict=True)


def dates_as_text(series: pl.Series) -> pl.Series:
    """ISO text, with no time at midnight."""
    far = far_dates(series)
    near = series.clone().scatter(list(far), None) if far else series
    zone = "%:z" if getattr(series.dtype, "time_zone", None) else ""
    text = near.dt.to_string("%F" if series.dtype == pl.Date else f"%F %T%.f{zone}")
    text = text.str.strip_suffix(" 00:00:00")
    return text.scatter(list(far), list(far.values())) if far else text


def _text(count: int, unit: Any) -> str:
    if abs(count) >= (_INFINITE_DAYS if unit == "D" else _INFINITE_TICKS):
        return "infinity" if count > 0 else "-infinity"
    return str(np.datetime_as_string(np.datetime64(count, unit), unit="auto")).replace("T", " ")
