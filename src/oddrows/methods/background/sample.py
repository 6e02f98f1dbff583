"""A small sample of training rows, whose most similar rows say what a cell should hold."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated

import numpy as np

from oddrows.arrays import Bools, Floats, Floats32, Ints
from oddrows.kernels.pool import map_blocks
from oddrows.methods.ordered import finest_step, typical_values
from oddrows.methods.sampling import sample_rows
from oddrows.methods.scaling import Scaler, median_and_scale
from oddrows.schema import Allow, Index, Shape

MOST_BACKGROUND_ROWS = 1024
N_SIMILAR = 10

# Past this many scale units a gap tells nothing more, and would swamp float32 sums.
_FARTHEST = 1e3
_MISSING_PENALTY = np.float32(1e4)
# Picking the nearest takes about as long as comparing so many columns.
_SELECTING = 12


@dataclass(frozen=True)
class BackgroundSample:
    #: Encoded rows, NaN where missing, and their positions in the training table.
    values: Annotated[Floats, Shape("background rows", "columns"), Allow.NAN]
    positions: Annotated[Ints, Shape("background rows"), Index("table rows")]
    categorical: Annotated[Bools, Shape("columns")]
    #: A value of each column, for when no background row has one.
    fallback: Annotated[Floats, Shape("columns")]

    @classmethod
    def draw(cls, values: Floats, categorical: Bools, seed: int | None) -> BackgroundSample:
        """Sample from the rows of the training matrix that have a value."""
        lacking = np.flatnonzero(np.isnan(values[:, 0]))
        empty = lacking[np.isnan(values[lacking]).all(axis=1)]
        positions = np.delete(np.arange(len(values)), empty)
        usable = values[positions] if len(empty) else values
        positions = positions[sample_rows(usable, MOST_BACKGROUND_ROWS, seed)]
        sample = values[positions]
        fallback = typical_values(sample[None], categorical)[0]
        for column in np.flatnonzero(np.isnan(fallback)):
            whole = values[None, :, [column]]
            fallback[column] = typical_values(whole, categorical[[column]]).item()
        return cls(sample, positions, categorical, np.nan_to_num(fallback))

    def subset(self, keep: Bools) -> BackgroundSample:
        return replace(self, values=self.values[keep], positions=self.positions[keep])

    def similar(
        self, values: Floats, count: int, n_jobs: int | None, left_out: Ints | None = None
    ) -> Ints:
        """For each row, the indices of up to `count` most similar background rows.

        A row's `left_out` column is not compared, but the rows found should have a value there.
        """
        from oddrows.kernels.similar import find_similar

        rows, background = self.scaled(values), self._scaled_columns
        if left_out is None:
            left_out = np.full(len(rows), -1)
        else:
            rows[np.arange(len(rows)), left_out] = np.nan
        found = np.zeros((len(rows), min(count, len(self.values))), dtype=np.int64)
        cells_for_a_row = background.size + _SELECTING * len(self.values)
        penalties, left_out = self._penalties, np.ascontiguousarray(left_out)

        def search_block(start: int, stop: int) -> None:
            part = slice(start, stop)
            find_similar(
                rows[part], background, self.categorical, penalties, left_out[part], found[part]
            )

        block = 1 + 20_000_000 // cells_for_a_row
        map_blocks(search_block, len(rows), block, n_jobs, "Finding similar rows")
        return found

    @cached_property
    def resolution(self) -> Floats:
        """In each column, a gap too small to matter even among rows that agree exactly."""
        return np.maximum(0.1 * self.scaler.scale, 0.3 * finest_step(self.values))

    @cached_property
    def scaler(self) -> Scaler:
        centre, scale = np.zeros(len(self.fallback)), np.ones(len(self.fallback))
        for j in np.flatnonzero(~self.categorical):
            centre[j], sd = median_and_scale(np.append(self.values[:, j], self.fallback[j]))
            # Where the background rows all agree, any other value is far away.
            scale[j] = sd or 1e-6 * abs(centre[j]) or 1e-30
        return Scaler(centre, scale)

    @cached_property
    def _penalties(self) -> Floats32:
        """For each column, a large distance for the rows that lack it; then a line of zeros."""
        return np.pad(np.isnan(self._scaled_columns), [(0, 1), (0, 0)]) * _MISSING_PENALTY

    @cached_property
    def _scaled_columns(self) -> Floats32:
        return np.ascontiguousarray(self.scaled(self.values).T)

    def scaled(self, values: Floats, dtype: type = np.float32) -> np.ndarray:
        limit = np.where(self.categorical, np.inf, _FARTHEST)
        return np.ascontiguousarray(self.scaler.apply(values).clip(-limit, limit), dtype=dtype)
