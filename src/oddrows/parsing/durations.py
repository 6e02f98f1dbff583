"""Durations and times of day as people write them, as hours: 1:30 and 79:00:05 and 1:05 PM."""

import numpy as np
import polars as pl

_CLOCK = (
    r"^-?(?<first>[0-9]{1,6}):(?<second>[0-5][0-9])(?::(?<third>[0-5][0-9]))?"
    r"(?:[.,](?<fraction>[0-9]+))?(?i: ?(?<half>[ap])\.?m\.?)?$"
)
_TWO_PARTS = r"^-?[0-9]+:[0-9]+$"


def hours(cell: pl.Expr, minutes_first: bool = False) -> pl.Expr:
    """Null for any other text. Only seconds have decimals, so 1:32.454 starts with minutes."""
    first, second, third, fraction, half = (cell.str.extract(_CLOCK, k) for k in range(1, 6))
    first, half = first.cast(pl.Float64), half.str.to_lowercase()
    last = pl.format("{}.{}", pl.coalesce(third, second), fraction.fill_null("0")).cast(pl.Float64)
    hour = (
        pl.when(half.is_null()).then(first).when(first <= 12).then(first % 12 + 12 * (half == "p"))
    )
    seconds = (
        pl.when(third.is_not_null())
        .then(3600 * hour + 60 * second.cast(pl.Float64) + last)
        .when(half.is_null() & (fraction.is_not_null() | minutes_first))
        .then(60 * first + last)
        .when(fraction.is_null())
        .then(3600 * hour + 60 * last)
    )
    return pl.when(cell.str.starts_with("-")).then(-seconds).otherwise(seconds) / 3600


def find_minutes_first(text: pl.Series) -> bool:
    """Whether cells like 58:01 come nearer to the column's clear ones as minutes than as hours."""
    text = text.str.strip_chars()
    is_unclear = text.str.contains(_TWO_PARTS)
    if not is_unclear.any():
        return False
    sizes = text.to_frame().select(hours(pl.first()).abs()).to_series()
    unclear, clear = (sizes.filter(rows & (sizes > 0)) for rows in (is_unclear, ~is_unclear))
    # Halfway between the two readings, on a log scale.
    return bool(len(unclear) and len(clear) and np.median(unclear) > 60**0.5 * np.median(clear))
