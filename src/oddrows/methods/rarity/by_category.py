"""A number compared with the other rows of its category, as a price is with its product's."""

from __future__ import annotations

from typing import Annotated, NamedTuple

import numpy as np

from oddrows.arrays import Bools, Floats, Ints
from oddrows.kernels.asinh import asinh
from oddrows.methods.rarity.categories import N_LEVELS, levels_of
from oddrows.schema import Index, Shape

_MOST_COLUMNS_TRIED = 32
_FEWEST_MEMBERS = 8
# A categorical column is used only if its groups' spread is under this part of the whole.
_TIGHT = 0.5
_LEAST_SPREAD = 0.002


class CategoryStatistics(NamedTuple):
    #: For each numeric column, the categorical column that says most about it, or -1.
    grouping_columns: Annotated[Ints, Shape("width"), Index("categorical", low=-1)]
    #: Numeric columns x levels of that column, in scaled units. A spread of 0 marks no group.
    group_centres: Annotated[Floats, Shape("width", N_LEVELS)]
    group_spreads: Annotated[Floats, Shape("width", N_LEVELS)]

    @classmethod
    def fit(cls, scaled: Floats, codes: Ints) -> CategoryStatistics:
        width = scaled.shape[1]
        overall = _centres_and_spreads(scaled)[1] if codes.size else np.ones(width)
        grouping_columns, best = np.full(width, -1), np.zeros((2, width, N_LEVELS))
        tightest = _TIGHT * overall
        for j, levels in enumerate(levels_of(codes[:, :_MOST_COLUMNS_TRIED]).T):
            counts = np.bincount(levels, minlength=N_LEVELS)
            found = np.zeros((2, width, N_LEVELS))
            # The last level pools the rare categories, and so is no group.
            for level in np.flatnonzero(counts[:-1] >= _FEWEST_MEMBERS):
                found[:, :, level] = _centres_and_spreads(scaled[levels == level])
            tightness = np.where(found[1] > 0, found[1], overall[:, None]) @ counts / len(levels)
            better = tightness < tightest
            grouping_columns[better], tightest[better] = j, tightness[better]
            best[:, better] = found[:, better]
        return cls(grouping_columns, *best)

    def residuals(self, scaled: Floats, codes: Ints, missing_codes: Bools) -> Floats:
        """For each number, the asinh of its z-score in its group; 0 if it is NaN or has none."""
        found = np.zeros(scaled.shape, order="F")
        grouped = np.flatnonzero(self.grouping_columns >= 0)
        levels = levels_of(codes[:, self.grouping_columns[grouped]])
        gaps = np.abs(scaled[:, grouped] - self.group_centres[grouped, levels])
        spreads = self.group_spreads[grouped, levels]
        known = (spreads > 0) & ~missing_codes[:, self.grouping_columns[grouped]] & ~np.isnan(gaps)
        found[:, grouped] = asinh(np.divide(gaps, spreads, np.zeros(gaps.shape), where=known))
        return found


def _centres_and_spreads(members: Floats) -> tuple[Floats, Floats]:
    """Medians, and the sds that normal columns with the same 90% range would have."""
    centres = np.median(members, axis=0)
    return centres, np.quantile(np.abs(members - centres), 0.9, axis=0) / 1.645 + _LEAST_SPREAD
