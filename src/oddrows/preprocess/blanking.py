"""Finding each column's systematic errors. They count as missing, so that they hide nothing."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from oddrows.arrays import Bools, Floats
from oddrows.methods.ordered import extremes
from oddrows.preprocess.columns import Column, Kind
from oddrows.preprocess.systematic.sentinels import (
    FEWEST_REPEATS,
    find_sentinels,
    may_hold_sentinels,
)
from oddrows.preprocess.systematic.units import (
    HUNDRED,
    OtherUnit,
    find_other_units,
    may_hold_other_units,
)

_SCREENED_ROWS = 4_096
_LENIENCY = 2.0  # loosens the tests on a sample; see `find_sentinels`
_EXPLAINED_SHARE = 0.8
_MOST_PREDICTORS = 200


def with_systematic_errors(columns: Sequence[Column], values: Floats) -> tuple[Column, ...]:
    """The columns, each with the sentinels and the values in another unit that it holds."""
    found = list(columns)
    for j in _screened_columns(columns, values):
        found[j] = _with_candidates(columns[j], np.sort(values[:, j]))
    return tuple(
        _without_genuine_groups(j, found, values) if column.has_systematic_errors else column
        for j, column in enumerate(found)
    )


def blank_systematic_errors(values: Floats, columns: Iterable[tuple[int, Column]]) -> Floats:
    """The values with NaN for each systematic error; the same array if there is none."""
    blanked = values
    for j, column in columns:
        cells = values[:, j]
        inside = np.isin(cells, column.sentinels)
        for unit in column.other_units:
            inside |= unit.holds(cells)
        if inside.any():
            blanked = values.copy() if blanked is values else blanked
            blanked[inside, j] = np.nan
    return blanked


def _screened_columns(columns: Sequence[Column], values: Floats) -> Iterator[int]:
    """The columns worth sorting whole: in a long table, those whose sample passes loose tests."""
    ends = extremes(values)
    has_sentinel = {
        is_date: may_hold_sentinels(ends[0], ends[1], is_date).tolist() for is_date in (False, True)
    }
    possible = [
        j
        for j, (column, low, high) in enumerate(zip(columns, *ends.tolist(), strict=True))
        if not column.is_categorical
        and (
            has_sentinel[column.kind == Kind.DATE][j]
            or may_hold_other_units(column.name, low, high, 1.0)
        )
    ]
    if not possible or len(values) <= 2 * _SCREENED_ROWS:
        yield from possible
        return
    rows = np.random.default_rng(0).integers(len(values), size=_SCREENED_ROWS)
    sample = np.vstack([values.take(rows, axis=0), *[ends] * FEWEST_REPEATS])
    for j in possible:
        if _with_candidates(columns[j], np.sort(sample[:, j]), _LENIENCY).has_systematic_errors:
            yield j


def _with_candidates(column: Column, ordered: Floats, leniency: float = 1.0) -> Column:
    ordered = ordered[: ordered.searchsorted(np.nan)]
    sentinels = find_sentinels(column.name, ordered, column.kind == Kind.DATE, leniency)
    units = []
    # Cells such as 50K and 50M each state their own unit.
    if column.kind == Kind.NUMBER and not column.cell_format.abbreviated:
        rest = ordered[~np.isin(ordered, sentinels)] if sentinels else ordered
        units = find_other_units(column.name, rest, leniency)
    if not (sentinels or units):
        return column
    return replace(column, sentinels=tuple(sentinels), other_units=tuple(units))


def _without_genuine_groups(j: int, columns: list[Column], values: Floats) -> Column:
    """Zeros and far values are genuine where other columns set the same rows apart.

    For example, a wage of 0 goes with no job. Dates do not count, since a fault may begin on some
    day. Other faulty columns and categories count less: a fault may reach several columns, and one
    source of rows may use another unit.
    """
    column, cells = columns[j], values[:, j]
    others = [k for k, other in enumerate(columns) if k != j and other.kind != Kind.DATE]
    others = others[:_MOST_PREDICTORS]
    sound = [k for k in others if not columns[k].has_systematic_errors]
    known = ~np.isnan(cells)

    def is_explained(inside: Bools, predictors: list[int]) -> bool:
        return any(
            _sets_apart(values[known, k], inside[known], columns[k].is_categorical)
            for k in predictors
        )

    def is_genuine(unit: OtherUnit) -> bool:
        is_doubtful = np.isclose(max(unit.factor, 1 / unit.factor), (10, HUNDRED)).any()
        numeric = [k for k in sound if not columns[k].is_categorical]
        return is_explained(unit.holds(cells), others if is_doubtful else numeric)

    may_be_genuine = (0,) if column.kind == Kind.NUMBER else ()
    return replace(
        column,
        sentinels=tuple(
            value
            for value in column.sentinels
            if not (value in may_be_genuine and is_explained(cells == value, sound))
        ),
        other_units=tuple(unit for unit in column.other_units if not is_genuine(unit)),
    )


def _sets_apart(other: Floats, inside: Bools, is_categorical: bool) -> bool:
    """Whether most rows inside have values of `other` that few rows outside have."""
    other = np.nan_to_num(other, nan=-np.finfo(float).max)
    if is_categorical:
        bins = np.maximum(other, -1).astype(np.int64) + 1
        n_inside, n_all = np.bincount(bins, inside), np.bincount(bins)
        is_own = (n_inside >= _EXPLAINED_SHARE * n_all) & (n_all > 1)
        return bool(n_inside[is_own].sum() >= _EXPLAINED_SHARE * inside.sum())
    margin = (1 - _EXPLAINED_SHARE) / 2
    low, high = np.quantile(other[inside], [margin, 1 - margin], method="nearest")
    # One side at a time, since a few rows always lie in a narrow range.
    return any(inside[side].mean() >= _EXPLAINED_SHARE for side in (other >= low, other <= high))
