"""A small sample of training rows, whose most similar rows say what a cell should hold.

A missing cell that is filled in this way is no evidence for or against its row.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated

import numpy as np

from oddrows.arrays import Bools, Floats, Floats32, Ints
from oddrows.kernels.pool import map_blocks
from oddrows.methods.sampling import sample_rows
from oddrows.methods.scaling import SPREAD_TO_SD, Scaler, median_and_spread
from oddrows.schema import Allow, Index, Shape

MOST_BACKGROUND_ROWS = 1024
N_SIMILAR = 10

# A filled cell follows the row's other cells linearly only in tables up to this wide.
_MOST_REGRESSED_COLUMNS = 64
# Past this many scale units a gap tells nothing more, and would swamp float32 sums.
_FARTHEST = 1e3
_MISSING_PENALTY = np.float32(1e4)
# Picking the nearest takes about as long as comparing so many columns.
_SELECTING = 12
# A row with a cell this many scale units out is kept out of the linear fit.
_EXTREME = 6
# With fewer, one extreme value could be copied into the empty cells around it.
_FEWEST_TO_GUESS_FROM = 3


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

        rows, background = self._scaled(values), self._scaled_columns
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

    def fill(self, values: Floats, missing: Bools, n_jobs: int | None) -> Floats:
        """A copy of `values` in which each missing cell holds what the row's others suggest."""
        filled = values.copy()
        incomplete = np.flatnonzero(missing.any(axis=1))

        def fill_block(start: int, stop: int) -> None:
            rows = incomplete[start:stop]
            similar = self.similar(values[rows], N_SIMILAR, n_jobs=1)
            their_values = self.values[similar]
            has_enough = (~np.isnan(their_values)).sum(axis=1) >= _FEWEST_TO_GUESS_FROM
            guesses = np.where(
                has_enough, typical_values(their_values, self.categorical), self.fallback
            )
            if self._precision is not None:
                guesses = self._follow_trend(guesses, values[rows], similar)
            filled[rows] = np.where(missing[rows], guesses, values[rows])

        block = 1 + 50_000 // values.shape[1]
        map_blocks(fill_block, len(incomplete), block, n_jobs, "Filling missing cells")
        return filled

    @cached_property
    def resolution(self) -> Floats:
        """In each column, a gap too small to matter even among rows that agree exactly."""
        steps = np.diff(np.sort(self.values, axis=0), axis=0)
        finest = np.where(steps > 0, steps, np.inf).min(axis=0, initial=np.inf)
        return np.maximum(0.1 * self._scaler.scale, np.where(finest < np.inf, 0.3 * finest, 0))

    def _follow_trend(self, typical: Floats, values: Floats, similar: Ints) -> Floats:
        """Guess along the columns' linear relations, starting from the similar rows' mean.

        Otherwise a guess for one of two near-copies of a column would itself look like a fault.
        """
        numeric, precision = ~self.categorical, np.asarray(self._precision)
        ordinary = self._is_ordinary[similar][:, :, None]
        sums = np.where(ordinary, self.values[similar], 0).sum(axis=1)
        guesses = np.divide(
            sums, ordinary.sum(axis=1), typical.copy(), where=ordinary.any(1) & numeric
        )
        gaps = (self._scaled(values, np.float64) - self._scaled(guesses, np.float64))[:, numeric]
        unknown = np.isnan(gaps)
        gradient = np.einsum("ij,jk->ik", np.where(unknown, 0, gaps), precision)
        shifts = np.zeros_like(gradient)
        counts = unknown.sum(axis=1)
        for count in np.unique(counts[counts > 0]):
            rows = np.flatnonzero(counts == count)[:, None]
            cells = np.nonzero(unknown[rows[:, 0]])[1].reshape(-1, count)
            coupling = precision[cells[:, :, None], cells[:, None, :]]
            shifts[rows, cells] = -np.linalg.solve(coupling, gradient[rows, cells, None])[..., 0]
        guesses[:, numeric] += shifts * self._scaler.scale[numeric]
        known = np.vstack([self.values, self.fallback])
        return guesses.clip(np.fmin.reduce(known), np.fmax.reduce(known))

    @cached_property
    def _is_ordinary(self) -> Bools:
        """The background rows that have every number, and no extreme one."""
        return (np.abs(self._scaled(self.values)[:, ~self.categorical]) < _EXTREME).all(axis=1)

    @cached_property
    def _precision(self) -> Floats | None:
        """The inverse covariance of the numeric columns, where it can be estimated well."""
        ordinary = self._scaled(self.values, np.float64)[self._is_ordinary][:, ~self.categorical]
        n_rows, width = ordinary.shape
        if not 2 <= width <= min(_MOST_REGRESSED_COLUMNS, n_rows // 5):
            return None
        covariance: Floats = np.cov(ordinary, rowvar=False) + 1e-8 * np.eye(width)
        return np.linalg.inv(covariance).astype(np.float64)

    @cached_property
    def _scaler(self) -> Scaler:
        centre, scale = np.zeros(len(self.fallback)), np.ones(len(self.fallback))
        for j in np.flatnonzero(~self.categorical):
            centre[j], spread = median_and_spread(np.append(self.values[:, j], self.fallback[j]))
            # Where the background rows all agree, any other value is far away.
            scale[j] = SPREAD_TO_SD * spread or 1e-6 * abs(centre[j]) or 1e-30
        return Scaler(centre, scale)

    @cached_property
    def _penalties(self) -> Floats32:
        """For each column, a large distance for the rows that lack it; then a line of zeros."""
        return np.pad(np.isnan(self._scaled_columns), [(0, 1), (0, 0)]) * _MISSING_PENALTY

    @cached_property
    def _scaled_columns(self) -> Floats32:
        return np.ascontiguousarray(self._scaled(self.values).T)

    def _scaled(self, values: Floats, dtype: type = np.float32) -> np.ndarray:
        limit = np.where(self.categorical, np.inf, _FARTHEST)
        return np.ascontiguousarray(self._scaler.apply(values).clip(-limit, limit), dtype=dtype)


def typical_values(groups: Floats, categorical: Bools) -> Floats:
    """For n groups of k rows, each column's median, or commonest category. NaN is skipped."""
    ordered = np.sort(groups, axis=1)
    middle = np.maximum((~np.isnan(ordered)).sum(axis=1, keepdims=True) - 1, 0) // 2
    if categorical.any():
        codes = ordered[:, :, categorical]
        places = np.arange(codes.shape[1])[:, None]
        opens_run = np.diff(codes, axis=1, prepend=np.nan) != 0
        run_lengths = places - np.maximum.accumulate(np.where(opens_run, places, 0), axis=1)
        middle[:, :, categorical] = run_lengths.argmax(axis=1, keepdims=True)
    return np.take_along_axis(ordered, middle, axis=1)[:, 0]
