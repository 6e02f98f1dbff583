"""The columns that say which group a row is in, and when it was."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

import numpy as np

from oddrows.arrays import Floats
from oddrows.checks.hashes import key_hashes, text_hashes
from oddrows.checks.named_cells import NamedCells
from oddrows.conventions.names import is_calendar_name
from oddrows.errors import InputError
from oddrows.parsing.words import category_key
from oddrows.preprocess.columns import Column, Kind
from oddrows.preprocess.encoder import read_cells
from oddrows.table.table import Table

# Such as 2024 Q1 and 2024-W09.
_YEAR_AND_PERIOD = r"^(\d{4})\D{1,6}(\d{1,2})$"


class PanelLayout(NamedTuple):
    by: tuple[str, ...]
    #: How to read the times. A categorical column holds a year and a period.
    time: Column | None

    @classmethod
    def of(cls, table: Table, by: Sequence[str | int], time: str | int | None) -> Self:
        """Or `InputError`, if the columns cannot serve."""
        from oddrows.preprocess.cells import is_flat

        names = tuple(dict.fromkeys(map(table.find, by)))
        for name in names:
            if not is_flat(table.series(table.find_position(name))):
                raise InputError(f"Column {name!r} holds lists or objects, which name no groups.")
        column = None if time is None else _time_column(table, table.find(time))
        if column and column.name in names:
            raise InputError(f"Column {column.name!r} cannot give both the groups and the time.")
        return cls(names, column)

    @property
    def names(self) -> list[str]:
        return [*self.by, *([self.time.name] if self.time else [])]

    def group_hashes(self, cells: NamedCells) -> Floats:
        """A number for each row's group. Rows with a blank in the same place are a group too."""
        if lacking := [name for name in self.names if not cells.has(name)]:
            raise InputError(
                f"The table lacks {lacking[0]!r}, by which the model groups or orders rows."
            )
        if not self.by:
            return np.zeros(len(cells.table))
        hashes = (_category_hashes(cells, name) for name in self.by)
        return cells.cached("groups", lambda: key_hashes(np.column_stack(list(hashes))))

    def times(self, cells: NamedCells) -> Floats:
        """Numbers in the order of time; NaN where a row has none."""
        if self.time is None:
            return np.full(len(cells.table), np.nan)
        if not self.time.is_categorical:
            return read_cells(cells.table, cells.place(self.time.name), self.time).values
        year, period = (cells.text(self.time.name).str.extract(_YEAR_AND_PERIOD, k) for k in (1, 2))
        return (100 * year.cast(float, strict=False) + period.cast(float, strict=False)).to_numpy()


def _category_hashes(cells: NamedCells, name: str) -> Floats:
    """One hash for all the spellings that the encoder takes for one category."""
    import polars as pl

    def hashed(texts: Iterable[str]) -> Floats:
        return text_hashes(pl.Series([*map(category_key, texts)], dtype=pl.String))

    hashes, rest = np.full(len(cells.table), np.nan), np.arange(len(cells.table))
    if (column := cells.column(name)) and column.is_categorical:
        codes = cells.values(name)
        is_known = codes >= 0
        hashes[is_known] = hashed(column.categories)[codes[is_known].astype(np.intp)]
        rest = rest[~is_known]
    if len(rest) and len(distinct := (text := cells.text(name)[rest]).drop_nulls().unique()):
        hashes[rest] = text.replace_strict(distinct, hashed(distinct.to_list()), default=None)
    return hashes


def _time_column(table: Table, name: str) -> Column:
    from oddrows.preprocess.inference import infer_column_at

    position = table.find_position(name)
    column, cells, _ = infer_column_at(table, position, keep_identifiers=True)
    if not column.is_categorical and not np.isnan(cells.values).all():
        return column
    if column.categories:
        are_periods = table.series(position).cast(str).str.contains(_YEAR_AND_PERIOD)
        if 2 * are_periods.sum() > are_periods.count():
            return Column(name, Kind.CATEGORY, ("",), (1,))
    raise InputError(
        f"Column {name!r} cannot give the time: that takes dates, numbers, or text like 2024 Q1."
    )


def tells_time(column: Column) -> bool:
    is_named = is_calendar_name(column.name)
    return column.kind == Kind.DATE or (column.kind == Kind.NUMBER and is_named)
