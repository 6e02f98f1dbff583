"""From a row's measures to one score, and from the scores to a cut."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Annotated, NamedTuple

import numpy as np

from oddrows.arrays import Floats
from oddrows.methods.rarity.measures import Measures
from oddrows.methods.scaling import median_and_spread
from oddrows.schema import Shape

_ENOUGH_ROWS = 32_768
# Added to a measure's spread, so that one which hardly varies is not magnified without bound.
_LEAST_SPREAD = 0.08

# Normal rows seldom score above ODD. Skewed and discrete ones do, but seldom above _PLAINLY_ODD.
ODD = 8.0
_PLAINLY_ODD = 11.0
_PLAINLY_ODD_QUARTILE_RANGES = 4.0
_MOST_MERELY_ODD = 0.018


class Hinges(NamedTuple):
    """The sum over the measures of `slope * v + hinge_slope * max(v - knot, 0)`, less its median.

    A local measure is noisy over its usual range and telling beyond it, so it is steeper above its
    knot. Boundary mass is the reverse: it helps to rank rows, but any survey has rows at several
    limits, and that alone must not flag them.
    """

    slopes: Annotated[Floats, Shape(len(Measures._fields))]
    knots: Annotated[Floats, Shape(len(Measures._fields))]
    hinge_slopes: Annotated[Floats, Shape(len(Measures._fields))]
    typical_sum: float

    @classmethod
    def fit(cls, measures: Measures) -> Hinges:
        stride = 1 + len(measures.distance) // _ENOUGH_ROWS
        seen = Measures._make(values[::stride] for values in measures)
        lines = {  # slope, knot, hinge_slope
            "distance": (1 / _spread(seen.distance), 0, 0),
            "extremity": (0.7 / _spread(seen.extremity), 0, 0),
            "isolation": (0.4 / _spread(seen.isolation), _end_of_usual_range(seen.isolation), 8),
            "dip": (0.25 / _spread(seen.dip), _end_of_usual_range(seen.dip), 10),
            "boundary_mass": (1.8, np.median(seen.boundary_mass) + 2, -1.1),
            "overshoot": (1.5, 1, 4),
            "rarity": (0.5, 4.6, 3),
            "mismatch": (1, 1.8, 8),
            "misfit": (0, max(2.2, _end_of_usual_range(seen.misfit)), 10),
        }
        slopes, knots, hinge_slopes = np.array([lines[name] for name in Measures._fields]).T.copy()
        typical_sum = np.median(cls(slopes, knots, hinge_slopes, 0.0).score(seen))
        return cls(slopes, knots, hinge_slopes, float(typical_sum))

    def score(self, measures: Measures) -> Floats:
        scores = np.full(len(measures.distance), -self.typical_sum)
        for values, slope, hinge_terms in zip(
            measures, self.slopes, self._excess(measures), strict=True
        ):
            scores += slope * values + hinge_terms
        return scores

    def hinge_terms(self, measures: Measures) -> Measures:
        """What each measure adds by being above its knot."""
        return Measures._make(self._excess(measures))

    def _excess(self, measures: Measures) -> Iterator[Floats]:
        for values, knot, hinge_slope in zip(measures, self.knots, self.hinge_slopes, strict=True):
            yield hinge_slope * np.maximum(values - knot, 0)


def automatic_threshold(scores: Floats) -> float:
    """Flag every plainly odd row, and the highest of the merely odd up to a small share.

    "Plainly" is judged among distinct scores. Otherwise, where most rows are copies of a few, all
    the others would be plainly odd.
    """
    distinct = np.unique(scores.round(6))
    low, middle, high = np.quantile(distinct, [0.25, 0.5, 0.75], method="lower")
    margin = _PLAINLY_ODD * (1 + 5 / len(scores))  # a few rows give an uncertain scale
    plainly_odd = middle + max(margin, _PLAINLY_ODD_QUARTILE_RANGES * (high - low))
    last_unflagged = np.quantile(scores, 1 - _MOST_MERELY_ODD, method="higher")
    first_flagged = scores.min(
        where=scores > last_unflagged + 1e-6, initial=last_unflagged + margin
    )
    return float(max(ODD, min((last_unflagged + first_flagged) / 2, plainly_odd)))


def _spread(values: Floats) -> float:
    return median_and_spread(values)[1] + _LEAST_SPREAD


def _end_of_usual_range(values: Floats) -> float:
    upper, top = np.quantile(values, [0.9, 0.99])
    return float(top + (top - upper) / 2)
