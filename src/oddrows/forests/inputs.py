"""Rows as a forest that was fitted elsewhere expects them."""

from __future__ import annotations

from typing import Annotated, Any, NamedTuple

import numpy as np

from oddrows.arrays import Floats, Ints
from oddrows.errors import InputError
from oddrows.parsing.words import cell_text
from oddrows.preprocess.columns import Column, Kind
from oddrows.schema import Index, Shape, require
from oddrows.table.table import Table


class ForestInputs(NamedTuple):
    #: The scored column that holds each of the forest's columns.
    columns: Annotated[Ints, Shape("columns"), Index("columns")]
    #: Rows of (forest's column, our code for a category, the forest's number for it), sorted.
    codes: Annotated[Floats, Shape(None, 3)]

    def validate(self) -> None:
        require(np.isin(self.codes[:, 0], self.columns).all(), "codes belong to columns")

    @classmethod
    def match(
        cls, names: list[str] | None, columns: tuple[Column, ...], categories: dict[int, list[Any]]
    ) -> ForestInputs:
        """`names` are the table's names for the forest's columns, if it knows them by name."""
        scored = [column.name for column in columns]
        order = [scored.index(name) for name in names or scored]
        codes = [
            (j, ours, theirs)
            for j, place in enumerate(order)
            for ours, theirs in _codes(columns[place], categories.get(j))
        ]
        return cls(np.array(order), np.array(sorted(codes), np.float64).reshape(-1, 3))

    def apply(self, values: Floats) -> Floats:
        """A category that the forest never met becomes a missing cell."""
        values = values.take(self.columns, axis=1)
        for j in np.unique(self.codes[:, 0]).astype(int):
            _, ours, theirs = self.codes[self.codes[:, 0] == j].T
            places = np.minimum(np.searchsorted(ours, values[:, j]), len(ours) - 1)
            values[:, j] = np.where(ours[places] == values[:, j], theirs[places], np.nan)
        return values


def forest_column_names(forest: Any, table: Table) -> list[str] | None:
    """The table's names for a fitted forest's columns; None if they must be matched by position."""
    names = [str(name) for name in getattr(forest, "feature_names_in_", ())]
    made_up = [f"Column_{j}" for j in range(len(names))]  # by LightGBM, for an array
    if not table.has_names or names in (made_up, [str(j) for j in range(len(names))]):
        return None
    if absent := [name for name in names if table.position(name) is None]:
        raise InputError(
            f"The forest was fitted with a column {absent[0]!r}, which the table lacks. "
            "Give the same columns, or an unfitted forest."
        )
    return [table.find(name) for name in names]


def _codes(column: Column, categories: list[Any] | None) -> list[tuple[float, float]]:
    if categories is not None:
        encode = column.code if column.is_categorical else float
        pairs = [(encode(cell_text(name)), float(code)) for code, name in enumerate(categories)]
        return [(ours, theirs) for ours, theirs in pairs if ours >= 0 or not column.is_categorical]
    try:
        if column.kind == Kind.DATE:
            raise ValueError
        return [(code, float(column.decode(code))) for code in range(len(column.categories))]  # type: ignore[arg-type]
    except ValueError:
        raise InputError(
            f"Column {column.name!r} holds {column.kind.plural}, but the forest was fitted on "
            "numbers. Give the table that it was fitted on, or an unfitted forest."
        ) from None
