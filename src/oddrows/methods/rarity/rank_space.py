"""Measures from the numbers' ranks, which neither a column's skew nor a far cell can distort."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np

from oddrows.arrays import Bools, Floats, Ints
from oddrows.kernels.asinh import asinh
from oddrows.methods.batch_invariant import product, sum_down
from oddrows.methods.ordered import find_sorted
from oddrows.methods.rarity.predictors import BestPredictors
from oddrows.methods.rarity.ranks import ColumnRanks
from oddrows.methods.rarity.references import Neighbourhoods
from oddrows.methods.rarity.rows import SplitRows
from oddrows.methods.rarity.whitening import whitening_matrix
from oddrows.methods.sampling import row_hashes
from oddrows.schema import Range, Shape, require

_CENTRAL_SHARE = 0.7
# Keeps a column that is constant in the central rows from outweighing the others.
_RIDGE = 0.01


class RankMeasures(NamedTuple):
    """One value of each for every row; docs/methods/rarity.md defines them."""

    curve_residual: Floats
    mean_pair_mismatch: Floats
    largest_pair_mismatch: Floats
    mean_value_rarity: Floats
    largest_value_rarity: Floats
    mean_surprisal: Floats
    least_surprisal: Floats
    mahalanobis: Floats
    skew_projection: Floats
    rank_distance: Floats
    least_rank_distance: Floats
    rank_spacing: Floats


@dataclass(frozen=True)
class RankSpace:
    ranks: ColumnRanks
    #: The sample's `row_hashes`, ascending.
    hashes: Annotated[Ints, Shape("sampled rows")]
    predictors: BestPredictors | None
    #: The central rows are the sampled ones whose squared normal scores sum to at most this.
    central_limit: Annotated[float, Range(0)]
    central_mean: Annotated[Floats, Shape("width")]
    whitening: Annotated[Floats | None, Shape("width", "width")]
    #: The unit vector along which the far rows' normal scores mostly lie.
    skew_direction: Annotated[Floats, Shape("width")]
    neighbourhoods: Neighbourhoods

    def validate(self) -> None:
        width = self.neighbourhoods.references.points.shape[2]
        require(width == len(self.central_mean), "the references match the columns")

    @classmethod
    def fit(cls, sample: SplitRows, scaled: Floats, size: int, n_samples: int) -> RankSpace:
        """From the sample and its scaled numbers. The first rows become the references."""
        columns, missing = scaled.T.copy(), sample.missing_numbers.T.copy()
        ranks = ColumnRanks.fit(np.where(missing, np.nan, columns))
        scores, levels, *_ = ranks.look_up(columns, missing, np.ones(len(scaled), bool))
        predictors = (
            BestPredictors.fit(asinh(columns), levels, missing) if len(columns) > 1 else None
        )
        squares = _squared_lengths(scores)
        limit = float(np.quantile(squares, _CENTRAL_SHARE, method="higher")) * (1 + 1e-9)
        central, centred = scores.T[squares <= limit], scores - scores.mean(axis=1, keepdims=True)
        direction = centred @ _squared_lengths(centred)
        return cls(
            ranks,
            np.sort(_hashes(sample)),
            predictors,
            limit,
            central.mean(axis=0),
            whitening_matrix(central, np.full(len(columns), _RIDGE)),
            direction / (np.linalg.norm(direction) + 1e-6),
            Neighbourhoods.fit(scores.T, size, n_samples),
        )

    def measure(self, cells: SplitRows, scaled: Floats, new: bool) -> RankMeasures:
        columns, missing = scaled.T.copy(), cells.missing_numbers.T.copy()
        sampled = self._is_sampled(cells, new)
        scores, levels, *frequencies = self.ranks.look_up(columns, missing, sampled)
        residuals, *mismatches = (
            self.predictors.look_up(asinh(columns), levels, missing, sampled)
            if self.predictors
            else np.zeros((3, len(sampled)))
        )
        near = self.neighbourhoods.search(scores, new)
        along_skew = product(self.skew_direction[None], scores)[0]
        shape = asinh(self._mahalanobis(scores, sampled)), along_skew
        return RankMeasures._make([asinh(residuals), *mismatches, *frequencies, *shape, *near[:3]])

    def _is_sampled(self, cells: SplitRows, new: bool) -> Bools:
        if new:
            return np.zeros(len(cells.numbers), bool)
        return find_sorted(self.hashes, _hashes(cells)) >= 0

    def _mahalanobis(self, scores: Floats, sampled: Bools) -> Floats:
        """From the central rows, over the width. One of them is left out, by Sherman-Morrison."""
        deviations = scores - self.central_mean[:, None]
        if self.whitening is None:
            return np.sqrt(_squared_lengths(deviations) / len(scores))
        squares = _squared_lengths(product(self.whitening, deviations))
        is_central = sampled & (_squared_lengths(scores) <= self.central_limit)
        leverages = is_central * (squares + 2) / (_CENTRAL_SHARE * len(self.hashes))
        return np.sqrt(squares / (1 - leverages.clip(max=0.5)) / len(scores))


def _hashes(cells: SplitRows) -> Ints:
    return row_hashes(cells.observed()).view(np.int64)


def _squared_lengths(columns: Floats) -> Floats:
    return sum_down(columns**2)
