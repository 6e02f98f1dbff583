"""Measures from the numbers' ranks, which neither a column's skew nor a far cell can distort."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np

from oddrows.arrays import Bools, Floats, Ints
from oddrows.methods.ordered import find_sorted
from oddrows.methods.rarity.core import core_whitening
from oddrows.methods.rarity.partners import Partners
from oddrows.methods.rarity.ranks import ColumnRanks
from oddrows.methods.rarity.references import Neighbourhoods
from oddrows.methods.rarity.rows import SplitRows, product
from oddrows.methods.sampling import row_hashes
from oddrows.schema import Range, Shape, require

_CORE_SHARE = 0.7
# Keeps a column that is constant in the core from outweighing the others.
_RIDGE = 0.01


class RankMeasures(NamedTuple):
    """One value of each for every row; docs/methods/rarity.md defines them."""

    curve_residual: Floats
    mean_pair_shortfall: Floats
    largest_pair_shortfall: Floats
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
    partners: Partners | None
    #: The core is the sampled rows whose squared normal scores sum to at most this.
    core_limit: Annotated[float, Range(0)]
    core_centre: Annotated[Floats, Shape("width")]
    whitening: Annotated[Floats | None, Shape("width", "width")]
    #: The unit vector along which the far rows' normal scores mostly lie.
    skew_direction: Annotated[Floats, Shape("width")]
    neighbourhoods: Neighbourhoods

    def validate(self) -> None:
        width = self.neighbourhoods.references.points.shape[2]
        require(width == len(self.core_centre), "the references match the columns")

    @classmethod
    def fit(cls, sample: SplitRows, scaled: Floats, size: int, n_samples: int) -> RankSpace:
        """From the sample and its scaled numbers. The first rows become the references."""
        columns, missing = scaled.T.copy(), sample.missing_numbers.T.copy()
        ranks = ColumnRanks.fit(np.where(missing, np.nan, columns))
        scores, levels, *_ = ranks.look_up(columns, missing, np.ones(len(scaled), bool))
        partners = Partners.fit(np.arcsinh(columns), levels, missing) if len(columns) > 1 else None
        squares = _squared_lengths(scores)
        limit = float(np.quantile(squares, _CORE_SHARE, method="higher")) * (1 + 1e-9)
        core, centred = scores.T[squares <= limit], scores - scores.mean(axis=1, keepdims=True)
        direction = centred @ _squared_lengths(centred)
        return cls(
            ranks,
            np.sort(_hashes(sample)),
            partners,
            limit,
            core.mean(axis=0),
            core_whitening(core, np.full(len(columns), _RIDGE)),
            direction / (np.linalg.norm(direction) + 1e-6),
            Neighbourhoods.fit(scores.T, size, n_samples),
        )

    def measure(self, cells: SplitRows, scaled: Floats, new: bool) -> RankMeasures:
        columns, missing = scaled.T.copy(), cells.missing_numbers.T.copy()
        own = self._is_sampled(cells, new)
        scores, levels, *frequencies = self.ranks.look_up(columns, missing, own)
        residuals, *shortfalls = (
            self.partners.look_up(np.arcsinh(columns), levels, missing, own)
            if self.partners
            else np.zeros((3, len(own)))
        )
        near = self.neighbourhoods.search(scores, new)
        along_skew = product(self.skew_direction[None], scores)[0]
        shape = np.arcsinh(self._mahalanobis(scores, own)), along_skew
        return RankMeasures._make(
            [np.arcsinh(residuals), *shortfalls, *frequencies, *shape, *near[:3]]
        )

    def _is_sampled(self, cells: SplitRows, new: bool) -> Bools:
        if new:
            return np.zeros(len(cells.numbers), bool)
        return find_sorted(self.hashes, _hashes(cells)) >= 0

    def _mahalanobis(self, scores: Floats, own: Bools) -> Floats:
        """From the core, for each column. A row of the core is left out, by Sherman-Morrison."""
        gaps = scores - self.core_centre[:, None]
        if self.whitening is None:
            return np.sqrt(_squared_lengths(gaps) / len(scores))
        squares = _squared_lengths(product(self.whitening, gaps))
        in_core = own & (_squared_lengths(scores) <= self.core_limit)
        leverages = in_core * (squares + 2) / (_CORE_SHARE * len(self.hashes))
        return np.sqrt(squares / (1 - leverages.clip(max=0.5)) / len(scores))


def _hashes(cells: SplitRows) -> Ints:
    return row_hashes(cells.observed()).view(np.int64)


def _squared_lengths(columns: Floats) -> Floats:
    return product(np.ones((1, len(columns))), columns**2)[0]
