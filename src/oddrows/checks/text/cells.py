"""A table's cells as the text checks read them: by column name, as text or as numbers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from oddrows.arrays import Bools, Floats, Ints
from oddrows.checks.check import Diagnosis
from oddrows.methods.sampling import Hashes, row_hashes, split_mix
from oddrows.parsing.words import MISSING
from oddrows.preprocess.columns import UNSEEN, Column
from oddrows.preprocess.encoded import Encoded
from oddrows.preprocess.encoder import Encoder
from oddrows.preprocess.identifiers import FREE_TEXT, IDENTIFIER, MANY_CATEGORIES
from oddrows.table.table import Table
from oddrows.text import quoted

if TYPE_CHECKING:
    import polars as pl

_BYTES_AT_ONCE = 1_000_000
_LONGEST_MISSING = max(map(len, MISSING))


class TextFault(NamedTuple):
    """What is wrong with a text, wherever it stands in its column."""

    log_odds: float
    diagnosis: Diagnosis


@dataclass(frozen=True, eq=False)
class TextValidator(ABC):
    """A fitted test that looks at one text at a time."""

    @abstractmethod
    def judge(self, texts: pl.Series, counts: Ints) -> dict[int, TextFault]:
        """The doubtful texts of the column `texts.name`, by position. `counts` are their rows."""


class NamedCells:
    """The scored columns, and the text columns that were left out for their many values."""

    def __init__(self, table: Table, encoder: Encoder, encoded: Encoded) -> None:
        self.table, self.encoder, self.encoded = table, encoder, encoded
        self._texts: dict[str, pl.Series] = {}
        self._hashes: dict[str, Floats] = {}

    @property
    def unscored(self) -> list[str]:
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
        """Equal where the cells are, and NaN where missing: encoded values, or else hashes."""
        j = self.encoder.places.get(name)
        return self.hashes(name) if j is None else self.encoded.values[:, j]

    def hashes(self, name: str) -> Floats:
        if name not in self._hashes:
            self._hashes[name] = text_hashes(self.text(name))
        return self._hashes[name]

    def text(self, name: str) -> pl.Series:
        """Without padding, and null where missing."""
        if name not in self._texts:
            self._texts[name] = _plain_text(self.table.series(self.place(name))).alias(name)
        return self._texts[name]

    def is_blank(self, name: str, rows: Ints) -> Bools:
        """Whether cells with no value are really empty, rather than invalid or set aside."""
        return _plain_text(self.table.series(self.place(name)).gather(rows)).is_null().to_numpy()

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
    return quoted(column.format(value)) if column.is_categorical else column.format(value)


def text_hashes(texts: pl.Series) -> Floats:
    """A whole number below 2**53 for each text, and NaN for a null.

    Polars' own hashes change between its versions, so a model file could not keep them.
    """
    filled = texts.fill_null("") + "\0"
    ends = np.cumsum(filled.str.len_bytes().to_numpy(), dtype=np.int64)
    sums, start = np.empty(len(texts), np.uint64), 0
    while start < len(texts):
        before = ends[start - 1] if start else 0
        stop = max(start + 1, int(ends.searchsorted(before + _BYTES_AT_ONCE)))
        joined = np.frombuffer(filled[start:stop].str.join().item().encode(), np.uint8)
        lengths = np.diff(ends[start:stop], prepend=before)
        firsts = np.cumsum(lengths) - lengths
        places = np.arange(len(joined)) - np.repeat(firsts, lengths)
        weights = split_mix(np.arange(lengths.max()))
        sums[start:stop] = np.add.reduceat(weights[places] * joined, firsts)
        start = stop
    hashes = _as_floats(split_mix(sums))
    return np.where(texts.is_null().to_numpy(), np.nan, hashes) if texts.has_nulls() else hashes


def key_hashes(values: Floats) -> Floats:
    """The same kind of number for each row of some columns."""
    return _as_floats(row_hashes(values))


def _as_floats(hashes: Hashes) -> Floats:
    return (hashes >> np.uint64(11)).astype(np.float64)


def _plain_text(series: pl.Series) -> pl.Series:
    from oddrows.preprocess.cells import as_text

    if series.dtype.is_numeric():
        return as_text(series.fill_nan(None) if series.dtype.is_float() else series)
    text = as_text(series).str.strip_chars()
    short = (text.str.len_bytes() <= _LONGEST_MISSING).arg_true()
    blank = short.filter(text.gather(short).str.to_lowercase().is_in(list(MISSING)))
    return text.scatter(blank, None) if len(blank) else text
