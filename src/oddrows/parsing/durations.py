"""Durations and times of day as people write them, as hours: 1:30 and 79:00:05 and 1:05 PM."""

import polars as pl

_CLOCK = (
    r"^-?(?<h>[0-9]{1,6}):(?<m>[0-5][0-9])(?::(?<s>[0-5][0-9](?:\.[0-9]+)?))?"
    r"(?i: ?(?<half>[ap])\.?m\.?)?$"
)


def hours(cell: pl.Expr) -> pl.Expr:
    whole, minutes, seconds = (cell.str.extract(_CLOCK, k).cast(pl.Float64) for k in (1, 2, 3))
    half = cell.str.extract(_CLOCK, 4).str.to_lowercase()
    whole = (
        pl.when(half.is_null()).then(whole).when(whole <= 12).then(whole % 12 + 12 * (half == "p"))
    )
    size = (3600 * whole + 60 * minutes + seconds.fill_null(0)) / 3600
    return pl.when(cell.str.starts_with("-")).then(-size).otherwise(size)
