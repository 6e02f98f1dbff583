"""Detectors whose fit needs only sums over rows, and so can use every row on a cluster."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np

from oddrows.arrays import Floats, Ints
from oddrows.detectors.core.assessment import Scored
from oddrows.detectors.core.detector import Detector
from oddrows.detectors.core.parameters import number
from oddrows.methods.blockwise.blocks import FEWEST_BLOCK_ROWS, Blocks, MemoryBlocks, map_as_blocks
from oddrows.methods.blockwise.fences import blank_outside, count_outside
from oddrows.preprocess.columns import Kind
from oddrows.preprocess.rows import Rows
from oddrows.preprocess.training_set import Population
from oddrows.table.table import Table
from oddrows.text import counted, listed

#: The share of a fitted distribution's own rows that the automatic threshold may flag.
AUTOMATIC_TAIL = 1e-4
TRIM = number("from 0 to 0.5", lambda value: 0 <= value <= 0.5)


@dataclass(eq=False, repr=False, kw_only=True)
class SummedDetector(Detector):
    """A subclass works on blocks of shape (n_columns, n_rows), with NaN for a missing cell."""

    kinds: ClassVar[tuple[Kind, ...]] = (Kind.NUMBER, Kind.DATE)
    _in_sample: ClassVar[bool] = True
    _fewest_block_rows: ClassVar[int] = FEWEST_BLOCK_ROWS

    @abstractmethod
    def _fit_blocks(self, data: Blocks) -> None: ...

    @abstractmethod
    def _score_block(self, block: Floats) -> Floats: ...

    def _check_training_values(self, values: Floats, positions: Ints) -> None:
        """Refuse rows that the method cannot be fitted to."""

    def _fit(self, rows: Rows) -> Scored:
        values = rows.observed
        self._check_training_values(values, rows.positions)
        self._fit_blocks(MemoryBlocks.split(values, self.n_jobs, self._fewest_block_rows))
        return self._score(rows, new=False)

    def _fit_sample(self, rows: Rows, population: Population) -> Scored:
        self._fit_blocks(population.blocks(len(self.columns_), self._training_values))
        if population.positions is not None:
            self.notes_.append(
                f"Fitted on all {population.n_rows:,} rows; similar rows come from a sample of "
                f"{len(population.positions):,}."
            )
        return self._score(rows, new=False)

    def _training_values(self, batch: Table, first: int) -> Floats:
        values = self.encoder_.encode(batch).values
        self._check_training_values(values, first + np.arange(len(values)))
        return values

    def _score(self, rows: Rows, new: bool) -> Scored:
        return Scored(np.concatenate(map_as_blocks(self._score_block, rows.observed, self.n_jobs)))

    def _within(self, fences: Floats, data: Blocks) -> Blocks:
        """The rows without the cells that are outside their column's fences, which is noted."""
        (counts,) = data.totals([partial(count_outside, fences)])
        if not counts.any():
            return data
        names = [self.columns_[j].name for j in np.flatnonzero(counts)]
        self.notes_.append(
            f"The fit leaves out {counted(int(counts.sum()), 'extreme value')} of {listed(names)}."
        )
        return data.mapped(partial(blank_outside, fences))

    def _note_if_too_few(self, n_rows: int) -> None:
        if n_rows < 2 * len(self.columns_):
            self.notes_.append(
                f"{n_rows:,} rows are too few to fit a covariance of {len(self.columns_):,} "
                "columns well, so the scores are rough."
            )
