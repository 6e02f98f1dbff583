"""Filling missing cells, so that they are no evidence for or against their rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from oddrows.arrays import Bools, Floats, Ints
from oddrows.kernels.pool import map_blocks
from oddrows.methods.background.sample import N_SIMILAR, BackgroundSample
from oddrows.methods.ordered import typical_values

# A filled cell follows the row's other cells linearly only in tables up to this wide.
_MOST_REGRESSED_COLUMNS = 64
# A row with a cell this many scale units out is kept out of the linear fit.
_EXTREME = 6
# With fewer, one extreme value could be copied into the empty cells around it.
_FEWEST_TO_GUESS_FROM = 3


@dataclass(frozen=True)
class Imputer:
    sample: BackgroundSample

    def fill(self, values: Floats, missing: Bools, n_jobs: int | None) -> Floats:
        """A copy of `values` in which each missing cell holds what the row's others suggest."""
        filled = values.copy()
        incomplete = np.flatnonzero(missing.any(axis=1))

        def fill_block(start: int, stop: int) -> None:
            rows = incomplete[start:stop]
            similar = self.sample.similar(values[rows], N_SIMILAR, n_jobs=1)
            their_values = self.sample.values[similar]
            has_enough = (~np.isnan(their_values)).sum(axis=1) >= _FEWEST_TO_GUESS_FROM
            guesses = np.where(
                has_enough,
                typical_values(their_values, self.sample.categorical),
                self.sample.fallback,
            )
            if self._precision is not None:
                guesses = self._follow_trend(guesses, values[rows], similar)
            filled[rows] = np.where(missing[rows], guesses, values[rows])

        block = 1 + 50_000 // values.shape[1]
        map_blocks(fill_block, len(incomplete), block, n_jobs, "Filling missing cells")
        return filled

    def _follow_trend(self, typical: Floats, values: Floats, similar: Ints) -> Floats:
        """Guess along the columns' linear relations, starting from the similar rows' mean.

        Otherwise a guess for one of two near-copies of a column would itself look like a fault.
        """
        numeric, precision = ~self.sample.categorical, np.asarray(self._precision)
        ordinary = self._is_ordinary[similar][:, :, None]
        sums = np.where(ordinary, self.sample.values[similar], 0).sum(axis=1)
        guesses = np.divide(
            sums, ordinary.sum(axis=1), typical.copy(), where=ordinary.any(1) & numeric
        )
        gaps = (self.sample.scaled(values, np.float64) - self.sample.scaled(guesses, np.float64))[
            :, numeric
        ]
        unknown = np.isnan(gaps)
        gradient = np.einsum("ij,jk->ik", np.where(unknown, 0, gaps), precision)
        shifts = np.zeros_like(gradient)
        counts = unknown.sum(axis=1)
        for count in np.unique(counts[counts > 0]):
            rows = np.flatnonzero(counts == count)[:, None]
            cells = np.nonzero(unknown[rows[:, 0]])[1].reshape(-1, count)
            coupling = precision[cells[:, :, None], cells[:, None, :]]
            shifts[rows, cells] = -np.linalg.solve(coupling, gradient[rows, cells, None])[..., 0]
        guesses[:, numeric] += shifts * self.sample.scaler.scale[numeric]
        known = np.vstack([self.sample.values, self.sample.fallback])
        return guesses.clip(np.fmin.reduce(known), np.fmax.reduce(known))

    @cached_property
    def _is_ordinary(self) -> Bools:
        """The background rows that have every number, and no extreme one."""
        return (
            np.abs(self.sample.scaled(self.sample.values)[:, ~self.sample.categorical]) < _EXTREME
        ).all(axis=1)

    @cached_property
    def _precision(self) -> Floats | None:
        """The inverse covariance of the numeric columns, where it can be estimated well."""
        ordinary = self.sample.scaled(self.sample.values, np.float64)[self._is_ordinary][
            :, ~self.sample.categorical
        ]
        n_rows, width = ordinary.shape
        if not 2 <= width <= min(_MOST_REGRESSED_COLUMNS, n_rows // 5):
            return None
        covariance: Floats = np.cov(ordinary, rowvar=False) + 1e-8 * np.eye(width)
        return np.linalg.inv(covariance).astype(np.float64)
