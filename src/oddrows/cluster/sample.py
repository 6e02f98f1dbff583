"""The rows that a detector is fitted on. They depend on the seed, and not on the partitions."""

from __future__ import annotations

from collections import Counter
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from oddrows.arrays import Bools, Ints
from oddrows.cluster.dataset import Dataset
from oddrows.cluster.workers import Workers
from oddrows.errors import InputError
from oddrows.methods.sampling import split_mix
from oddrows.preprocess import cells
from oddrows.table.limits import MOST_CATEGORIES
from oddrows.table.table import Table

# A class is sampled more densely than the table, if that is what it takes to get so many rows.
_ROWS_OF_A_RARE_CLASS = 200
_ROWS_TO_SHOW_VARIETY = 2


class Sample(NamedTuple):
    rows: Table
    #: Where each row stands in the whole table, ascending.
    positions: Ints

    @classmethod
    def join(cls, parts: list[Sample]) -> Sample:
        tables, positions = zip(*parts, strict=True)
        return cls(Table.concat(tables), np.concatenate(positions))

    def take(self, indices: Ints) -> Sample:
        return Sample(self.rows.take(indices), self.positions[indices])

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


def draw(dataset: Dataset, workers: Workers, label: str | None, size: int, seed: int) -> Sample:
    """About `size` rows, each drawn on its own, with more of any rare class."""
    rate = size / dataset.n_rows
    class_rates = {}
    if label is not None and rate < 1:
        counts = dataset.fold(
            workers, partial(_count_classes, label), _add_counts, "Counting classes"
        )
        least = min(_ROWS_OF_A_RARE_CLASS, size / max(len(counts), 1))
        class_rates = {name: least / n for name, n in counts.items() if least / n > rate}
    each_batch = partial(_draw_from, rate, label, class_rates, seed)
    sample = dataset.fold(workers, each_batch, Sample.join, "Sampling")
    return sample if rate >= 1 else _with_variety(sample, dataset, workers)


def _draw_from(
    rate: Any, label: str | None, class_rates: dict[str, float], seed: int, batch: Table, first: int
) -> Sample:
    if class_rates:
        rate = _classes(batch, label).replace_strict(class_rates, default=rate).to_numpy()
    whole = _whole(batch, first)
    return whole.take(np.flatnonzero(split_mix(whole.positions, seed) / 2.0**64 <= rate))


def _whole(batch: Table, first: int) -> Sample:
    return Sample(batch, first + np.arange(len(batch)))


def _classes(batch: Table, label: Any) -> pl.Series:
    return cells.as_text(batch.frame[label]).rename("class")


def _count_classes(label: str, batch: Table, _: int) -> Counter[str]:
    return Counter(dict(_classes(batch, label).drop_nulls().value_counts().iter_rows()))


def _add_counts(parts: list[Counter[str]]) -> Counter[str]:
    counts = sum(parts, Counter())
    if len(counts) > MOST_CATEGORIES:
        raise InputError(
            f"The labels have over {MOST_CATEGORIES:,} different values, and a label must be a "
            "class that rows share. Choose another label column, or none."
        )
    return counts


def _with_variety(sample: Sample, dataset: Dataset, workers: Workers) -> Sample:
    """Add the first rows that differ in each column that is constant or empty in the sample.

    Otherwise the column would be left out, and its few odd cells would go unseen.
    """
    present = (
        _present(column).drop_nulls() for column in sample.rows.frame if cells.is_flat(column)
    )
    usual = {column.name: column.head(1) for column in present if column.n_unique() <= 1}
    if not usual:
        return sample
    each_batch, merge = partial(_differing_in, usual), partial(_first_differing, usual)
    joined = Sample.join([sample, dataset.fold(workers, each_batch, merge, "Sampling")])
    return joined.take(np.unique(joined.positions, return_index=True)[1])


def _differing_in(usual: dict[str, pl.Series], batch: Table, first: int) -> Sample:
    return _first_differing(usual, [_whole(batch, first)])


def _first_differing(usual: dict[str, pl.Series], parts: list[Sample]) -> Sample:
    joined = Sample.join(parts)
    found = (
        np.flatnonzero(_differs(joined.rows.frame[name], cell)) for name, cell in usual.items()
    )
    return joined.take(np.unique(np.concatenate([rows[:_ROWS_TO_SHOW_VARIETY] for rows in found])))


def _differs(column: pl.Series, usual: pl.Series) -> Bools:
    column = _present(column)
    return (column != usual if len(usual) else column.is_not_null()).fill_null(False).to_numpy()


def _present(column: pl.Series) -> pl.Series:
    return column.fill_nan(None) if column.dtype.is_float() else column
