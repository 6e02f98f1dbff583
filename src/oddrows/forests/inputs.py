"""Rows as a forest that was fitted elsewhere expects them."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from typing import Annotated, Any, NamedTuple

import numpy as np

from oddrows.arrays import Floats, Ints
from oddrows.errors import InputError
from oddrows.forests.reading import ROWS_CHECKED, Forest, check_leaves, read_forest
from oddrows.methods.ordered import find_sorted
from oddrows.methods.sampling import sample_rows
from oddrows.parsing.words import cell_text
from oddrows.preprocess.columns import Column, Kind
from oddrows.preprocess.encoded import Encoded
from oddrows.preprocess.encoder import Encoder
from oddrows.schema import Index, Shape, require
from oddrows.table.inputs import is_pandas
from oddrows.table.table import Table
from oddrows.text import counted


class ForestInputs(NamedTuple):
    #: The scored column that holds each of the forest's columns.
    columns: Annotated[Ints, Shape("columns"), Index("columns")]
    #: Rows of (forest's column, our code for a category, the forest's number for it), sorted.
    codes: Annotated[Floats, Shape(None, 3)]

    def validate(self) -> None:
        require(np.isin(self.codes[:, 0], self.columns).all(), "codes belong to columns")

    @classmethod
    def match(
        cls, names: list[str], columns: tuple[Column, ...], categories: dict[int, list[Any]]
    ) -> ForestInputs:
        """`names` are the table's names for the forest's columns."""
        scored = [column.name for column in columns]
        order = [scored.index(name) for name in names]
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
            values[:, j] = np.append(theirs, np.nan)[find_sorted(ours, values[:, j])]
        return values


class GivenForest(NamedTuple):
    """A forest that was fitted elsewhere, beside the table that it is to be used on."""

    model: Any
    forest: Forest
    inputs: ForestInputs
    n_rows: int

    @classmethod
    def read(
        cls, model: Any, table: Table, columns: Any, ignore: Any
    ) -> tuple[GivenForest, Encoder, Encoded]:
        """Also the table's encoder, which tells categories apart just as the forest does."""
        names = _column_names(model, table)
        chosen = columns if names is None else names
        encoder, encoded = Encoder.fit(table, columns=chosen, ignore=ignore, keep_constant=True)
        if len(encoder.columns) != model.n_features_in_:
            raise InputError(
                f"The forest was fitted on {counted(model.n_features_in_, 'column')}, but the "
                f"table has {len(encoder.columns):,} to score. Give the same columns, or an "
                "unfitted forest."
            )
        order = names or [column.name for column in encoder.columns]
        forest = read_forest(model, lambda j: _category_names(table, order[j]))
        texts = {order[j]: c for j, c in forest.categories.items() if isinstance(c[0], str)}
        if texts:
            scored = (
                _verbatim(table, c.name, texts[c.name]) if c.name in texts else c
                for c in encoder.columns
            )
            encoder = replace(encoder, columns=tuple(scored))
            encoded = encoder.encode(table)
        inputs = ForestInputs.match(order, encoder.columns, forest.categories)
        given = cls(model, forest, inputs, len(table))
        rows = sample_rows(encoded.values, ROWS_CHECKED)
        given._check(table.take(rows), order, inputs.apply(encoded.values[rows]))
        return given, encoder, encoded

    def _check(self, table: Table, names: list[str], values: Floats) -> None:
        """The library gets the user's own categories where it can, and so checks our codes too."""
        theirs: Any = values
        if self.forest.categories and is_pandas(table.native):
            theirs = type(table.native)(values, columns=self.model.feature_names_in_)
            for j, known in self.forest.categories.items():
                cells = _native_column(table, names[j]).astype("category").array
                theirs.isetitem(j, cells.remove_categories(cells.categories.difference(known)))
        check_leaves(self.model, self.forest, values, theirs)


def _native_column(table: Table, name: str) -> Any:
    return table.native.iloc[:, table.position(name)]


def _category_names(table: Table, name: str) -> list[str]:
    if is_pandas(table.native):
        return list(map(str, _native_column(table, name).astype("category").cat.categories))
    return sorted({cell_text(cell) for cell in table.column(name).tolist()} - {""})


def _verbatim(table: Table, name: str, categories: list[str]) -> Column:
    counts = Counter(table.column(name).tolist())
    names = sorted(filter(None, categories), key=lambda category: -counts[category])
    sizes = tuple(max(counts[category], 1) for category in names)
    return Column(name, Kind.CATEGORY, tuple(names), sizes, verbatim=True)


def _column_names(forest: Any, table: Table) -> list[str] | None:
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
        pairs = [
            (encode(name if isinstance(name, str) else cell_text(name)), float(code))
            for code, name in enumerate(categories)
        ]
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
