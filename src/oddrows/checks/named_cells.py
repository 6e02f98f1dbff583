"""A table's cells as checks read them: by column name, as text or as numbers."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from oddrows.arrays import Bools, Floats, Ints
from oddrows.checks.hashes import fingerprint, text_hashes
from oddrows.methods.grouping import factorise
from oddrows.parsing.words import cell_text
from oddrows.preprocess.columns import UNSEEN, Column
from oddrows.preprocess.encoded import Encoded
from oddrows.preprocess.encoder import Encoder
from oddrows.preprocess.left_out import FREE_TEXT, IDENTIFIER, MANY_CATEGORIES
from oddrows.table.table import Table
from oddrows.text import quoted

if TYPE_CHECKING:
    import polars as pl

T = TypeVar("T")


class DistinctTexts(NamedTuple):
    """A column as its different texts, and each row's position among them; -1 for a blank."""

    texts: list[str]
    codes: Ints

    def where(self, test: Callable[[str], bool]) -> Bools:
        """The rows whose text passes a test."""
        return np.array([*map(test, self.texts), False])[self.codes]


class NamedCells:
    """A table beside its encoding, so that a check can read scored and left-out columns alike."""

    def __init__(self, table: Table, encoder: Encoder, encoded: Encoded | None = None) -> None:
        self.table, self.encoder, self._encoded = table, encoder, encoded
        self._cache: dict[Hashable, Any] = {}

    @cached_property
    def encoded(self) -> Encoded:
        return self._encoded or self.encoder.encode(self.table)

    def cached(self, key: Hashable, compute: Callable[[], T]) -> T:
        """What a check works out while it fits need not be worked out again when it finds."""
        if key not in self._cache:
            self._cache[key] = compute()
        return self._cache[key]

    @property
    def high_cardinality(self) -> list[str]:
        """The columns that were left out for their many values."""
        reasons = (IDENTIFIER, FREE_TEXT, MANY_CATEGORIES)
        return [name for name, reason in self.encoder.left_out.items() if reason in reasons]

    def column(self, name: str) -> Column | None:
        j = self.encoder.places.get(name)
        return None if j is None else self.encoder.columns[j]

    def is_measured(self, name: str) -> bool:
        """Whether the column holds numbers or dates."""
        column = self.column(name)
        return column is not None and not column.is_categorical

    def has(self, name: str) -> bool:
        """A table of new rows need not have the columns that are not scored."""
        return name in self.encoder.places or self.encoder.position_in(self.table, name) is not None

    def values(self, name: str) -> Floats:
        """A scored column's encoded values, or any other's hashes. NaN where a cell is missing."""
        j = self.encoder.places.get(name)
        return self.hashes(name) if j is None else self.encoded.values[:, j]

    def hashes(self, name: str) -> Floats:
        return self.cached(("hashes", name), lambda: text_hashes(self.text(name)))

    def text(self, name: str) -> pl.Series:
        """Without padding, and null where missing."""
        series, column, key = self.table.series, self.column(name), ("text", name)
        return self.cached(key, lambda: _plain_text(series(self.place(name)), column).alias(name))

    def distinct(self, name: str) -> DistinctTexts:
        def compute() -> DistinctTexts:
            if self.table.is_array:  # which must not need Polars
                values, codes = factorise(self.table.cells[:, self.place(name)].astype(float))
                return DistinctTexts([*map(cell_text, values.tolist())], codes)
            text = self.text(name)
            ranks = text.rank("dense").fill_null(0).to_numpy().astype(np.int64)
            return DistinctTexts(text.unique().drop_nulls().sort().to_list(), ranks - 1)

        return self.cached(("distinct", name), compute)

    def fingerprints(self, name: str) -> DistinctTexts:
        """`distinct`, with each text's `fingerprint` in its place."""
        texts, codes = self.distinct(name)
        if not self.table.is_array:
            from oddrows.parsing.numbers import with_decimal_points

            cell_format = self.table.formats.get(self.table.names[self.place(name)])
            texts = with_decimal_points(texts, cell_format and cell_format.decimal)
        return DistinctTexts([*map(fingerprint, texts)], codes)

    def differs_from(self, name: str, constant: str | None) -> Bools:
        """The rows whose cell has another fingerprint than this one."""
        return self.fingerprints(name).where(lambda each: each != constant)

    def is_blank(self, name: str, rows: Ints) -> Bools:
        """Whether cells with no value are really empty, rather than invalid or set aside."""
        series = self.table.series(self.place(name)).gather(rows)
        return _plain_text(series, self.column(name)).is_null().to_numpy()

    def shown(self, name: str, row: int) -> str:
        """One cell, for a sentence."""
        column, value = self.column(name), float(self.values(name)[row])
        if column and not (column.is_categorical and value == UNSEEN):
            return shown(column, value)
        return quoted(self.text(name)[int(row)] or "")

    def place(self, name: str) -> int:
        position = self.encoder.position_in(self.table, name)
        assert position is not None
        return position


def shown(column: Column, value: float) -> str:
    text = column.format_in_full(value)
    return quoted(text) if column.is_categorical else text


def _plain_text(series: pl.Series, column: Column | None) -> pl.Series:
    import polars as pl

    from oddrows.preprocess.cells import as_text, is_flat, without_blanks
    from oddrows.table.far_dates import python_cells

    if not is_flat(series):
        series = pl.Series([*map(cell_text, python_cells(series))], dtype=pl.String)
    if series.dtype.is_numeric():
        return as_text(series.fill_nan(None) if series.dtype.is_float() else series)
    return without_blanks(as_text(series), column.categories if column else ())
