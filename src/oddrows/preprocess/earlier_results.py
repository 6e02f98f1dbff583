"""Telling the columns that a scan or its reviewer added to a table from the user's own."""

import re
from collections.abc import Sequence

from oddrows.conventions.output_names import (
    FINE,
    FIX,
    IS_OUTLIER,
    LINE,
    RESULT_COLUMNS,
    ROW,
    SCORE,
    VERDICT,
)
from oddrows.table.names import name_key
from oddrows.table.table import Table

_VERDICTS = ["", FINE, FIX]


def without_suffix(name: str) -> str:
    """A result's usual name, before it became `reason_2` beside the user's `reason`."""
    return re.sub(r"_\d+$", "", name.strip().lower())


def last_named(names: Sequence[str], result: str) -> str | None:
    """What one of our columns is called. Where the user has one of that name, ours is the later."""
    return next(
        (name for name in reversed(names) if name_key(without_suffix(name)) == name_key(result)),
        None,
    )


def result_columns(table: Table) -> list[str]:
    """Ours follow the user's, so a `reason` or a `verdict` that stands before them is data."""
    if SCORE not in "".join(table.names).lower():
        return []
    plain_names = [without_suffix(name) for name in table.names]
    if not {SCORE, IS_OUTLIER} <= set(plain_names):
        return []
    first = plain_names.index(SCORE)
    return [
        name
        for j, (name, result) in enumerate(zip(table.names, plain_names, strict=True))
        if (j >= first and result in RESULT_COLUMNS)
        or result in (ROW, LINE)
        or (result == VERDICT and (j > first or holds_only_verdicts(table, j)))
    ]


def holds_only_verdicts(table: Table, position: int) -> bool:
    from oddrows.preprocess.cells import as_text, as_words, is_flat

    series = table.series(position)
    return is_flat(series) and as_words(as_text(series)).is_in(_VERDICTS).all()
