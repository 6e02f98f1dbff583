"""How far each number is from those of its row's closest rows.

The cell model predicts a cell from a few columns at a time. Where columns are codes and counts,
whole neighbouring rows often know better, so a large residual here multiplies that model's odds.
"""

from __future__ import annotations

from functools import reduce
from typing import Annotated, NamedTuple

import numpy as np

from oddrows.arrays import Bools, Floats, Ints
from oddrows.methods.ordered import rows_by_group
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
_SMALL_CLASS, _EXCUSED_LOG_ODDS = 30, -3.0
_LEAST_WIDTH, _WIDTH_PER_SPREAD = 0.625, 2.5
_LARGEST = 1e300


class ResidualScales(NamedTuple):
    #: Classes x M: each class's median, and the largest residual that is still ordinary.
    centres: Annotated[Floats, Shape("classes", "columns")]
    limits: Annotated[Floats, Shape("classes", "columns"), Range(above=0)]
    #: Where a small class lies far from all other rows.
    is_apart: Annotated[Bools, Shape("classes", "columns")]

    @classmethod
    def fit(cls, values: Floats, nearby: Floats, classes: Ints, n_classes: int) -> ResidualScales:
        """From n x M values with no NaN, and their `nearby_cells`."""
        middle = _middle(values)
        steps = np.array([_step(gaps) for gaps in _distances(values, middle).T])
        sizes = _distances(values, medians(nearby), steps)
        overall = np.minimum(sizes, _FARTHEST).mean(axis=0)
        centres, by_class = np.tile(middle, (n_classes, 1)), np.tile(overall, (n_classes, 1))
        for c, rows in rows_by_group(classes):
            # The median has no cap, so a small class far from its neighbours is allowed for.
            capped_mean = np.minimum(sizes[rows], _FARTHEST).mean(axis=0)
            by_class[c], centres[c] = (
                np.maximum(capped_mean, _middle(sizes[rows])),
                _middle(values[rows]),
            )
        scales = by_class + overall / 2 + _LEAST_SCALE
        tails = np.quantile(sizes / scales[classes], _ORDINARY_SHARE, axis=0, method="lower")
        with np.errstate(over="ignore"):
            limits = (steps * scales * np.maximum(tails, _ORDINARY)).clip(1 / _LARGEST, _LARGEST)
        is_small = np.bincount(classes, minlength=n_classes)[:, None] < _SMALL_CLASS
        return cls(centres, limits, is_small & (_distances(centres, middle, steps) > _FARTHEST))

    def adjust(self, log_odds: Floats, values: Floats, nearby: Floats, classes: Ints) -> Floats:
        """The cell model's n x M log odds, raised by `2 ln(1 + (residual / limit)^2)`.

        The limit narrows where the `nearby` cells agree, and widens where they do not.
        """
        limits, middle = self.limits[classes], medians(nearby)
        gaps = np.minimum(_distances(nearby, middle, limits), 1)
        spreads = reduce(np.add, gaps) / len(nearby)
        from_class = _distances(values, self.centres[classes], limits)
        sizes = _distances(values, middle, limits) / (_LEAST_WIDTH + _WIDTH_PER_SPREAD * spreads)
        is_excused = self.is_apart[classes] & (from_class < 1)
        log_odds = np.where(is_excused, np.minimum(log_odds, _EXCUSED_LOG_ODDS), log_odds)
        return log_odds + 4 * np.log(np.hypot(1, sizes + _CLASS_WEIGHT * from_class))


def nearby_cells(known: Floats, neighbours: Ints) -> Floats:
    """k x n x M: the cells of each row's closest `known` rows; NaN for a neighbour of -1."""
    closest = neighbours[:, :N_NEIGHBOURS].T
    cells = known[closest]
    cells[closest < 0] = np.nan
    return cells


def medians(nearby: Floats) -> Floats:
    """n x M, skipping absent neighbours."""
    cells = np.sort(np.ascontiguousarray(nearby.transpose(1, 2, 0)), axis=2)
    return cells[np.arange(len(cells)), :, np.sum(cells[:, 0] == cells[:, 0], axis=1) // 2]


def _distances(values: Floats, others: Floats, unit: Floats | float = 1.0) -> Floats:
    """0 where either is missing, and never infinite."""
    with np.errstate(over="ignore"):
        return np.fmax(np.abs(values - others) / unit, 0).clip(max=_LARGEST)


def _middle(values: Floats) -> Floats:
    return np.sort(values, axis=0)[len(values) // 2]


def _step(distances: Floats) -> float:
    """So that a rare but ordinary non-zero value is 1 step away."""
    return float(_middle(distances[distances > 0])) if distances.any() else 1.0
