"""The scale on which a column's residuals are about equally large everywhere."""

from __future__ import annotations

from typing import Annotated, NamedTuple

import numpy as np

from oddrows.arrays import Floats, Ints
from oddrows.kernels.asinh import asinh
from oddrows.methods.ordered import nearest_quantile, sorted_quantiles
from oddrows.schema import Range, Shape

#: Values are held within this, so that their squares and ratios stay finite.
LARGEST, LARGEST_ASINH = 1e100, 230

# A column is skewed if its upper tail is so many times as long as its lower one.
_SKEWED = 1.8
# Its sizes range widely if the 95% quantile is so many times the median, as no normal one's is.
_WIDE_RANGING = 12
# From the 3% to the 97% quantile of a normal distribution, in standard deviations.
_NORMAL_RANGE = 3.76

_Positive = Annotated[Floats, Shape("scales"), Range(above=0)]


class Scales(NamedTuple):
    """For each column, t = asinh((value - origin) / linear_width): linear, then logarithmic.

    Every method takes `columns`, which broadcasts against the values.

    >>> scales = Scales.logarithmic(np.array([1.0, 10, 100]))
    >>> np.diff(scales.forward(np.array([1.0, 10, 100]), 0)).round(2)
    array([2.3, 2.3])
    """

    origin: Annotated[Floats, Shape("scales")]
    linear_width: _Positive

    @classmethod
    def fit(cls, ordered: Floats) -> Scales:
        """For one column's sorted values: logarithmic if they are positive and skewed."""
        low, median, high = sorted_quantiles(ordered, [0.02, 0.5, 0.98])
        if low >= 0 and high - median > _SKEWED * (median - low) and high > 2 * low:
            # Where values go down in visible steps, as counts do, 0 is just one step more.
            gaps = np.diff(np.unique(ordered[ordered > 0][: 2 + len(ordered) // 50]))
            gap = nearest_quantile(gaps, 0.5) if len(gaps) else 0
            return cls.around(
                0.0, max(cls.logarithmic(ordered).linear_width[0], min(gap, median / 4))
            )
        if (signed := cls.signed(ordered)) is not None:
            return signed
        lower, upper = sorted_quantiles(ordered, [0.25, 0.75])
        if 0 < 8 * (upper - lower) < high - low:
            return cls.around(median, upper - lower)
        return cls.around(median, 10 * spread_of(ordered))

    @classmethod
    def logarithmic(cls, ordered: Floats) -> Scales:
        """Logarithmic for all but the least positive values, with a place for 0."""
        positive = ordered[ordered > 0]
        least = sorted_quantiles(positive, [0.02])[0] if len(positive) else 1.0
        trails_to_zero = len(positive) > 2 and positive[2] < least / 4 and (ordered == 0).sum() > 2
        has_zeros = trails_to_zero or sorted_quantiles(ordered, [0.01])[0] <= 0
        return cls.around(0.0, least if has_zeros else least / 30)

    @classmethod
    def signed(cls, ordered: Floats) -> Scales | None:
        """Logarithmic on either side of 0, if the values' sizes span orders of magnitude."""
        sizes = np.sort(np.abs(ordered[ordered != 0]))
        small, middle, large = (
            sorted_quantiles(sizes, [0.1, 0.5, 0.95]) if len(sizes) else (0, 0, 0)
        )
        return cls.around(0.0, small) if large > _WIDE_RANGING * middle else None

    @classmethod
    def around(cls, origin: float, linear_width: float) -> Scales:
        return cls(np.array([origin], float), np.array([max(linear_width, 1 / LARGEST)], float))

    def forward(self, values: Floats, columns: Ints | int) -> Floats:
        return asinh((values - self.origin[columns]) / self.linear_width[columns])

    def inverse(self, scaled: Floats, columns: Ints | int) -> Floats:
        return self.origin[columns] + self.linear_width[columns] * np.sinh(
            scaled.clip(-LARGEST_ASINH, LARGEST_ASINH)
        )

    def jacobian(self, values: Floats, columns: Ints | int) -> Floats:
        """The change of value that makes one unit of the scale, at each value."""
        return np.sqrt((values - self.origin[columns]) ** 2 + self.linear_width[columns] ** 2)


def spread_of(ordered: Floats) -> float:
    """A positive stand-in for the standard deviation of sorted values, which a few cannot move."""
    trimmed = max(0.03, 1 / len(ordered)) if len(ordered) > 4 else 0
    low, high = sorted_quantiles(ordered, [trimmed, 1 - trimmed])
    if high > low:
        return max(float(high - low) / _NORMAL_RANGE, 1 / LARGEST)
    # Nearly all are one value: take the distance from it to the next, or to 0.
    distances = np.abs(np.append(ordered, 0) - low)
    return max(float(distances[distances > 0].min()), 1 / LARGEST) if distances.any() else 1.0
