"""The rows that a detector is fitted on: a uniform sample, drawn by a hash of each row's cells.

So neither the order of the rows nor their split into files changes it. Copies of a row would all be
drawn or none, so a table that has many copies is sampled by a hash of each row's position instead.
"""

from __future__ import annotations

from collections import Counter
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from oddrows.arrays import Bools, Floats, Ints
from oddrows.cluster.dataset import Dataset
from oddrows.cluster.workers import Workers
from oddrows.methods.sampling import Hashes, split_mix
from oddrows.preprocess import cells
from oddrows.preprocess.copies import table_hashes
from oddrows.preprocess.labels import check_class_count
from oddrows.table.table import Table

# A class is sampled more densely than the table, if that is what it takes to get so many rows.
_ROWS_OF_A_RARE_CLASS = 200
_DIFFERING_ROWS = 2
# Drawing copies together may raise the variance of the sample's estimates by this factor.
_LARGEST_DESIGN_EFFECT = 1.5


class Sample(NamedTuple):
    rows: Table
    #: Where each row stands in the whole table, ascending.
    positions: Ints
    hashes: Hashes

    @classmethod
    def of_batch(cls, batch: Table, first: int) -> Sample:
        return cls(batch, first + np.arange(len(batch)), table_hashes(batch))

    @classmethod
    def join(cls, parts: list[Sample]) -> Sample:
        tables, positions, hashes = zip(*parts, strict=True)
        return cls(Table.concat(tables), np.concatenate(positions), np.concatenate(hashes))

    def take(self, indices: Ints) -> Sample:
        return Sample(self.rows.take(indices), self.positions[indices], self.hashes[indices])

    def row_counters(self) -> list[str]:
        """The columns that number the rows, which a sample's gaps would hide from the encoder."""
        return [
            column.name
            for column in self.rows.frame
            if (column.dtype.is_numeric() or column.dtype == pl.String)
            and (steps := column.cast(pl.Float64, strict=False).to_numpy() - self.positions).size
            and steps[0].is_integer()
            and (steps == steps[0]).all()
        ]


class _Design(NamedTuple):
    """The probability with which each row is drawn."""

    rate: float
    label: str | None
    #: For the classes that are sampled more densely.
    class_rates: dict[str, float]
    seed: int

    def rates(self, rows: Table) -> Floats:
        if not self.class_rates:
            return np.full(len(rows), self.rate)
        classes = _classes(rows, self.label)
        return classes.replace_strict(self.class_rates, default=self.rate).to_numpy()

    def drawn(self, keys: Ints | Hashes, rates: Floats) -> Ints:
        return np.flatnonzero(split_mix(keys, self.seed) / 2.0**64 <= rates)


def draw(dataset: Dataset, workers: Workers, label: str | None, size: int, seed: int) -> Sample:
    """About `size` rows, with more of any rare class."""
    rate = size / dataset.n_rows
    if rate >= 1:
        return dataset.fold(workers, Sample.of_batch, Sample.join, "Reading")
    class_rates = {}
    if label is not None:
        counts = dataset.fold(
            workers, partial(_count_classes, label), _add_counts, "Counting classes"
        )
        least = min(_ROWS_OF_A_RARE_CLASS, size / max(len(counts), 1))
        class_rates = {name: least / n for name, n in counts.items() if least / n > rate}
    design = _Design(rate, label, class_rates, seed)
    both = dataset.fold(workers, partial(_draw_both_ways, design), Sample.join, "Sampling")
    return _with_differing_rows(both.take(_choose_draw(design, both)), dataset, workers)


def _draw_both_ways(design: _Design, batch: Table, first: int) -> Sample:
    whole, rates = Sample.of_batch(batch, first), design.rates(batch)
    # Only a much-copied row can pass this bound, and then the draw by position will be used.
    by_cells = design.drawn(whole.hashes, rates)[: int(2 * rates.sum()) + 1_000]
    return whole.take(np.union1d(by_cells, design.drawn(whole.positions, rates)))


def _choose_draw(design: _Design, both: Sample) -> Ints:
    """The rows that were drawn by their cells or, if the table has many copies, by position."""
    rates = design.rates(both.rows)
    by_cells, by_position = (design.drawn(keys, rates) for keys in (both.hashes, both.positions))
    # The design effect is how often the average row occurs in the table. The draw by cells shows
    # it if many rows have a few copies, and the draw by position if a few have many.
    n_distinct = max(1, len(np.unique(both.hashes[by_cells])))
    _, groups, counts = np.unique(both.hashes[by_position], return_inverse=True, return_counts=True)
    effect = max(
        max(len(by_cells), len(by_position)) / n_distinct,
        1 + np.mean((counts[groups] - 1) / rates[by_position].clip(max=1)),
    )
    return by_cells if effect <= _LARGEST_DESIGN_EFFECT else by_position


def _classes(batch: Table, label: str | None) -> pl.Series:
    return cells.as_text(batch.frame[str(label)]).rename("class")


def _count_classes(label: str, batch: Table, _: int) -> Counter[str]:
    return Counter(dict(_classes(batch, label).drop_nulls().value_counts().iter_rows()))


def _add_counts(parts: list[Counter[str]]) -> Counter[str]:
    counts = sum(parts, Counter())
    check_class_count(len(counts))
    return counts


def _with_differing_rows(sample: Sample, dataset: Dataset, workers: Workers) -> Sample:
    """Add a few rows that differ in each column that is constant or empty in the sample.

    Otherwise the column would be left out, and its few odd cells would go unseen.
    """
    present = (
        _present(column).drop_nulls() for column in sample.rows.frame if cells.is_flat(column)
    )
    usual = {column.name: column.head(1) for column in present if column.n_unique() <= 1}
    if not usual:
        return sample
    each_batch, merge = partial(_differing_in, usual), partial(_few_differing, usual)
    joined = Sample.join([sample, dataset.fold(workers, each_batch, merge, "Sampling")])
    return joined.take(np.unique(joined.positions, return_index=True)[1])


def _differing_in(usual: dict[str, pl.Series], batch: Table, first: int) -> Sample:
    return _few_differing(usual, [Sample.of_batch(batch, first)])


def _few_differing(usual: dict[str, pl.Series], parts: list[Sample]) -> Sample:
    """In each column, the differing rows with the lowest hashes."""
    joined, kept = Sample.join(parts), []
    for name, cell in usual.items():
        rows = np.flatnonzero(_differs(joined.rows.frame[name], cell))
        kept.append(rows[np.argsort(joined.hashes[rows], kind="stable")[:_DIFFERING_ROWS]])
    return joined.take(np.unique(np.concatenate(kept)))


def _differs(column: pl.Series, usual: pl.Series) -> Bools:
    column = _present(column)
    return (column != usual if len(usual) else column.is_not_null()).fill_null(False).to_numpy()


def _present(column: pl.Series) -> pl.Series:
    return column.fill_nan(None) if column.dtype.is_float() else column
