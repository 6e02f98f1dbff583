"""Where each column's centre is, and how wide it spreads."""

from __future__ import annotations

from typing import Annotated, Literal, NamedTuple

import numpy as np

from oddrows.arrays import Floats
from oddrows.kernels.pool import map_blocks
from oddrows.methods.ordered import sorted_median
from oddrows.schema import Allow, Range, Shape

Scaling = Literal["robust", "standard", None]

#: The standard deviation of normal data, over their mean absolute deviation.
SD_PER_MEAN_DEVIATION = 1.25
#: The interquartile range of a normal distribution, in standard deviations.
NORMAL_IQR = 1.349
# Distances from the median are capped at this quantile of the non-zero ones.
_CAPPED_QUANTILE = 0.99
#: Scaled values are held within this, so that their squares and sums stay finite.
LARGEST_SCALED = 1e100


def median_and_scale(values: Floats) -> tuple[float, float]:
    """The median, and a robust standard deviation. NaN is skipped.

    That is 1.25 times the mean distance from the median, with each capped at the 99th percentile of
    the non-zero ones. Unlike the MAD, it is 0 only for a constant, however sparse the column.
    """
    ordered = np.sort(values)  # NumPy's vectorised sort is quicker than its partition
    return sorted_median_and_scale(ordered[: ordered.searchsorted(np.nan)])


def sorted_median_and_scale(ordered: Floats) -> tuple[float, float]:
    """`median_and_scale` of ascending values with no NaN."""
    if not len(ordered):
        return 0.0, 0.0
    median = float(sorted_median(ordered))
    distances = np.abs(ordered - median)
    below = distances[: ordered.searchsorted(median)]
    above = distances[ordered.searchsorted(median, "right") :]
    if not (n_nonzero := len(below) + len(above)):
        return median, 0.0
    n_farthest = n_nonzero - capped_rank(n_nonzero)
    cap = np.sort(np.concatenate([below[:n_farthest], above[-n_farthest:]]))[-n_farthest]
    np.minimum(distances, cap, out=distances)
    distances *= 1 / len(ordered)  # before the sum, which could overflow
    return median, SD_PER_MEAN_DEVIATION * float(distances.sum())


def capped_rank(n_nonzero: int) -> int:
    """The place of the cap among the ascending non-zero distances."""
    return int(_CAPPED_QUANTILE * (n_nonzero - 1))


class Scaler(NamedTuple):
    """`(x - centre) / scale`, column by column."""

    centre: Annotated[Floats, Shape("width"), Allow.EMPTY]
    scale: Annotated[Floats, Shape("width"), Range(above=0)]

    @classmethod
    def fit(cls, values: Floats, scaling: Scaling = "robust", n_jobs: int | None = None) -> Scaler:
        """Measure each column's cells, skipping NaN. A constant column gets a scale of 1."""
        n_rows, n_columns = values.shape
        if scaling is None:
            return cls(np.zeros(n_columns), np.ones(n_columns))
        if scaling == "standard":
            known = ~np.isnan(values) if np.isnan(values).any() else True
            centre, scale = values.mean(axis=0, where=known), values.std(axis=0, where=known)
        else:

            def measure(start: int, stop: int) -> list[tuple[float, float]]:
                return [median_and_scale(values[:, column]) for column in range(start, stop)]

            blocks = map_blocks(measure, n_columns, 1 + 50_000 // n_rows, n_jobs, "Scaling")
            centre, scale = np.array([pair for block in blocks for pair in block]).T.copy()
        return cls(np.nan_to_num(centre), np.where(scale > 0, scale, 1.0))

    def apply(self, values: Floats) -> Floats:
        with np.errstate(over="ignore"):
            scaled = values - self.centre
            scaled /= self.scale
        return scaled.clip(-LARGEST_SCALED, LARGEST_SCALED, out=scaled)

    def undo(self, scaled: Floats) -> Floats:
        return scaled * self.scale + self.centre

    @np.errstate(over="ignore")
    def undo_covariance(self, scaled: Floats) -> Floats:
        return scaled * self.scale * self.scale[:, None]
