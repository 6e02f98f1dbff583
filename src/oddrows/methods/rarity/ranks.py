"""Each number's rank in its column, and how many other rows hold that very value.

Arrays here are columns x rows. `sampled` marks the rows that are in the sample, which are taken out
of every count, so that they look no commoner than fresh rows do.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Annotated, NamedTuple

import numpy as np

from oddrows.arrays import Bools, Floats, Ints
from oddrows.kernels.rarity.ranks import look_up_ranks
from oddrows.methods.rarity.categories import tail_rarities
from oddrows.schema import Allow, Shape, require

#: For pairs, a column is cut into so many levels of about equal size.
N_RANK_LEVELS = 16


class Ranked(NamedTuple):
    #: For each cell, the normal quantile of its mid-rank, and its level.
    normal_scores: Floats
    levels: Ints
    #: For each row, of its values' `tail_rarities`.
    mean_rarity: Floats
    largest_rarity: Floats
    #: Of minus the log of each value's count, less the mean of that in its column.
    mean_surprisal: Floats
    least_surprisal: Floats


@dataclass(frozen=True)
class ColumnRanks:
    #: Each column of the sample, ascending; then NaN for each missing cell, and one NaN more.
    ordered: Annotated[Floats, Shape("width", None), Allow.NAN]

    def validate(self) -> None:
        is_sorted = np.array_equal(np.sort(self.ordered), self.ordered, equal_nan=True)
        is_ended = self.ordered.size and np.isnan(self.ordered[:, -1]).all()
        require(is_sorted and is_ended, "the sample's columns are sorted")

    @classmethod
    def fit(cls, columns: Floats) -> ColumnRanks:
        ordered = np.pad(columns, [(0, 0), (0, 1)], constant_values=np.nan)
        return cls(np.ascontiguousarray(np.sort(ordered)))

    def look_up(self, columns: Floats, missing: Bools, sampled: Bools) -> Ranked:
        """All three are C-ordered. A missing cell has the rank of its filling, and no count."""
        scores, levels = np.empty(columns.shape), np.zeros(columns.shape, np.int64)
        totals = np.zeros((4, len(sampled)))
        look_up_ranks(self.ordered, self._tables, columns, missing, sampled, scores, levels, totals)
        totals[::2] /= len(columns)
        return Ranked(scores, levels, *totals)

    @cached_property
    def _tables(self) -> Floats:
        """By column and slot: the normal score and level; two rarities; two surprisals.

        A slot is at one of the column's values or between two. The second of two is for `sampled`.
        """
        width, length = self.ordered.shape
        ties, rarities = np.zeros((width, 2 * length)), np.zeros((2, width, 2 * length))
        for j, column in enumerate(self.ordered):
            _, firsts, counts = np.unique(
                column[column == column], return_index=True, return_counts=True
            )
            ties[j, 2 * firsts + 1] = counts
            by_count = tail_rarities(counts, np.arange(1, counts.max(initial=0) + 2))
            rarities[:, j] = by_count[(ties[j].astype(np.int64) - [[0], [1]]).clip(min=0)]
        totals = ties.sum(axis=1, keepdims=True)
        shares = ((np.arange(2 * length) // 2 + ties / 2).clip(max=totals) + 0.5) / (totals + 1)
        surprisals = -np.log([ties + 1, ties.clip(min=1)])
        surprisals -= (ties * surprisals[1]).sum(axis=1, keepdims=True) / totals.clip(min=1)
        scores, levels = np.interp(shares, *_normal_curve()), np.floor(shares * N_RANK_LEVELS)
        return np.stack([scores, levels, *rarities, *surprisals], axis=2)


@cache
def _normal_curve() -> tuple[Floats, Floats]:
    """Shares and their normal quantiles. Importing SciPy's would outlast a small scan."""
    quantiles = np.linspace(-5, 5, 1001)
    return np.array([math.erfc(-z / math.sqrt(2)) / 2 for z in quantiles]), quantiles
