"""How far each number is from those of its row's closest rows.

The cell model predicts a cell from a few columns at a time. Where columns are codes and counts,
whole neighbouring rows often know better, so a large residual here multiplies that model's odds.
"""

from __future__ import annotations

from typing import Annotated, NamedTuple

import numpy as np

from oddrows.arrays import Bools, Floats, Ints
from oddrows.kernels.forest.neighbour_medians import neighbour_medians
from oddrows.methods.grouping import rows_by_group
from oddrows.schema import Range, Shape

N_NEIGHBOURS = 9

# Distances are in steps: a column's median non-zero distance from its median.
_FARTHEST = 5.0
_LEAST_SCALE = 0.28
# A residual is ordinary up to this many scales, or up to this quantile in a long-tailed column.
_ORDINARY, _ORDINARY_SHARE = 2.5, 0.98
# The class's median counts a little too, which orders rows that all equal their neighbours.
_CLASS_WEIGHT = 0.01
# The cell model cannot learn where a smaller class lies, so a cell that suits one is no error.
_SMALL_CLASS, _CAPPED_LOG_ODDS = 30, -3.0
_LEAST_WIDTH, _WIDTH_PER_SPREAD = 0.625, 2.5
_LARGEST = 1e300


class ResidualScales(NamedTuple):
    #: Classes x M: each class's median, and the largest residual that is still ordinary.
    centres: Annotated[Floats, Shape("classes", "columns")]
    limits: Annotated[Floats, Shape("classes", "columns"), Range(above=0)]
    #: Where a small class lies far from all other rows.
    is_apart: Annotated[Bools, Shape("classes", "columns")]

    @classmethod
    def fit(
        cls, values: Floats, known: Floats, neighbours: Ints, classes: Ints, n_classes: int
    ) -> ResidualScales:
        """From n x M values with no NaN, and their closest rows among `known`."""
        middle = _upper_median(values)
        steps = np.array([_step(gaps) for gaps in _distances(values, middle).T])
        medians, _ = medians_and_spreads(known, neighbours, np.ones(values.shape))
        residuals = _distances(values, medians, steps)
        overall = np.minimum(residuals, _FARTHEST).mean(axis=0)
        centres, by_class = np.tile(middle, (n_classes, 1)), np.tile(overall, (n_classes, 1))
        for c, rows in rows_by_group(classes):
            # The median has no cap, so a small class far from its neighbours is allowed for.
            capped_mean = np.minimum(residuals[rows], _FARTHEST).mean(axis=0)
            by_class[c] = np.maximum(capped_mean, _upper_median(residuals[rows]))
            centres[c] = _upper_median(values[rows])
        scales = by_class + overall / 2 + _LEAST_SCALE
        tails = np.quantile(residuals / scales[classes], _ORDINARY_SHARE, axis=0, method="lower")
        with np.errstate(over="ignore"):
            limits = (steps * scales * np.maximum(tails, _ORDINARY)).clip(1 / _LARGEST, _LARGEST)
        is_small = np.bincount(classes, minlength=n_classes)[:, None] < _SMALL_CLASS
        return cls(centres, limits, is_small & (_distances(centres, middle, steps) > _FARTHEST))

    def adjust(
        self, log_odds: Floats, values: Floats, known: Floats, neighbours: Ints, classes: Ints
    ) -> Floats:
        """The cell model's n x M log odds, raised by `2 ln(1 + (residual / limit)^2)`.

        The limit narrows where the neighbours agree, and widens where they do not.
        """
        limits = self.limits[classes]
        medians, spreads = medians_and_spreads(known, neighbours, limits)
        widths = _LEAST_WIDTH + _WIDTH_PER_SPREAD * spreads
        residuals = _distances(values, medians, limits) / widths
        from_class = _distances(values, self.centres[classes], limits)
        is_capped = self.is_apart[classes] & (from_class < 1)
        log_odds = np.where(is_capped, np.minimum(log_odds, _CAPPED_LOG_ODDS), log_odds)
        residuals = np.minimum(residuals + _CLASS_WEIGHT * from_class, _LARGEST**0.5)
        return log_odds + 2 * np.log(1 + residuals**2)


def medians_and_spreads(known: Floats, neighbours: Ints, limits: Floats) -> tuple[Floats, Floats]:
    """n x M: the median of each row's closest `known` rows, or NaN if it has none; and their mean
    distance from it, in units of `limits` and each at most 1.
    """
    medians, spreads = np.full(limits.shape, np.nan), np.zeros(limits.shape)
    closest = np.ascontiguousarray(neighbours[:, :N_NEIGHBOURS])
    neighbour_medians(known, closest, limits, medians, spreads)
    return medians, spreads / N_NEIGHBOURS


def _distances(values: Floats, others: Floats, unit: Floats | float = 1.0) -> Floats:
    """0 where either is missing, and never infinite."""
    with np.errstate(over="ignore"):
        distances = np.abs(values - others)
        distances /= unit
    return np.fmin(np.fmax(distances, 0, out=distances), _LARGEST, out=distances)


def _upper_median(values: Floats) -> Floats:
    return np.sort(values, axis=0)[len(values) // 2]


def _step(distances: Floats) -> float:
    """The median non-zero distance, so that a rare but ordinary value is 1 step away."""
    return float(_upper_median(distances[distances > 0])) if distances.any() else 1.0
