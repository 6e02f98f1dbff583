"""The two kinds of outlier that Breiman's measure cannot see.

A row with a far cell lands in the leaves at the edge of the data, however far out it is. The only
row of a class is that class's median, and so scores 0.
"""

from __future__ import annotations

from typing import Annotated, NamedTuple

import numpy as np

from oddrows.arrays import Bools, Floats, Ints
from oddrows.methods.blockwise.fences import far_fences
from oddrows.methods.grouping import rows_by_group
from oddrows.methods.scaling import Scaler
from oddrows.schema import Allow, Index, Lengths, Shape

# A cell is far if it is 4 times as far from the median as the 1st or the 99th percentile is.
_TAIL, _FACTOR = 0.01, 4
_ROWS_SAMPLED = 5_000
# Where more of the rows are alone in their class, that is ordinary.
_MOST_LONE_SHARE = 0.05


class Extremes(NamedTuple):
    #: Takes each column's fences to -1 and 1.
    fences: Annotated[Scaler, Lengths(width="columns")]
    #: The classes of one row.
    lone_classes: Annotated[Ints, Shape(None), Index("classes"), Allow.EMPTY]

    @classmethod
    def fit(cls, values: Floats, is_number: Bools, labels: Ints, order: Ints) -> Extremes:
        """`values` have NaN where missing, and `order` is a random order of the rows."""
        low, high = far_fences(values[order[:_ROWS_SAMPLED]].T, _TAIL, _FACTOR)[:, :, 0]
        has_fences = is_number & np.isfinite(low) & np.isfinite(high)
        is_outside, lone = (values < low) | (values > high), []
        for label, rows in rows_by_group(labels):
            if len(rows) > 1:  # a whole class may lie beyond them
                has_fences &= is_outside[rows].mean(axis=0) <= 0.5
            elif label >= 0:
                lone.append(label)
        widest = np.finfo(float).max
        low, high = np.where(has_fences, low, -widest) / 2, np.where(has_fences, high, widest) / 2
        are_rare = len(lone) <= _MOST_LONE_SHARE * np.count_nonzero(labels >= 0)
        return cls(Scaler(low + high, high - low), np.array(lone if are_rare else [], np.int64))

    def excess(self, values: Floats) -> Floats:
        """The log of how far each row's farthest cell is; 0 if all lie within their fences."""
        return np.log(np.fmax.reduce(np.abs(self.fences.apply(values)), axis=1, initial=1))
