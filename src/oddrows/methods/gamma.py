"""A gamma distribution for each column, with its origin at 0."""

from __future__ import annotations

from functools import partial
from typing import Annotated, Literal, NamedTuple

import numpy as np

from oddrows.arrays import Floats
from oddrows.methods.blockwise.blocks import Blocks
from oddrows.schema import Range, Shape

Estimate = Literal["moments", "mle"]

# Holds a constant column's shape, which has no finite estimate.
_LARGEST_SHAPE = 1e12
# Values in scale units are held within these, so that scores and their sums stay finite.
_SMALLEST, _LARGEST = 1e-300, 1e200
# A negative value has no density. It scores this much above a typical one, and more further out.
_IMPOSSIBLE = 1e9


class Gammas(NamedTuple):
    shape: Annotated[Floats, Shape("columns"), Range(high=2 * _LARGEST_SHAPE, above=0)]
    scale: Annotated[Floats, Shape("columns"), Range(above=0)]
    #: What replaces a zero: half the smallest positive training value.
    zero: Annotated[Floats, Shape("columns"), Range(above=0)]

    @classmethod
    def fit(cls, data: Blocks, estimate: Estimate) -> tuple[Gammas, Floats]:
        """Fit to rows that hold no negative value. Also gives each column's largest value."""
        ((smallest, negated_largest),) = data.totals([_smallest_and_negated_largest], np.minimum)
        zero = np.where(np.isfinite(smallest), np.maximum(smallest / 2, 5e-324), 1.0)
        unit = np.maximum(-negated_largest, zero)  # sums in this unit cannot overflow
        ((counts, sums),) = data.totals([partial(_counts_and_sums, zero, unit)])
        mean = np.maximum(unit * (sums / np.maximum(counts, 1)), zero)
        (gaps,) = data.totals([partial(_gap_sums, zero, mean, estimate)])
        mean_gap = np.maximum(gaps / np.maximum(counts, 1), 1 / _LARGEST_SHAPE)
        shape = 1 / mean_gap if estimate == "moments" else _likeliest_shape(mean_gap)
        with np.errstate(over="ignore"):
            return cls(shape, (mean / shape).clip(5e-324, np.finfo(float).max), zero), unit

    def expected_scores(self) -> Floats:
        """The mean score of each column's own distribution."""
        from scipy.special import digamma

        return self.shape - (self.shape - 1) * digamma(self.shape)

    def cell_scores(self, block: Floats) -> Floats:
        """`x/s - (k-1) ln(x/s)` for each cell. A missing one gets the expected score."""
        is_usual = block.min() > 0
        with np.errstate(over="ignore"):
            ratios = (block if is_usual else _without_zeros(self.zero, block)) / self.scale[:, None]
        sizes = np.abs(ratios, out=ratios).clip(_SMALLEST, _LARGEST, out=ratios)
        scores = np.log(sizes)
        scores *= 1 - self.shape[:, None]
        scores += sizes
        if is_usual or (block >= 0).all():
            return scores
        otherwise = self.expected_scores()[:, None] + np.where(
            block < 0, _IMPOSSIBLE * (1 + sizes), 0
        )
        return np.where(block >= 0, scores, otherwise)


def _without_zeros(zero: Floats, block: Floats) -> Floats:
    is_zero = block == 0
    return np.where(is_zero, zero[:, None], block) if is_zero.any() else block


def _smallest_and_negated_largest(block: Floats) -> Floats:
    smallest = block.min(axis=1)
    if not (smallest > 0).all():
        smallest = np.where(block > 0, block, np.inf).min(axis=1)
    return np.array([smallest, -np.fmax.reduce(block, axis=1, initial=0)])


def _counts_and_sums(zero: Floats, unit: Floats, block: Floats) -> Floats:
    ratios = _without_zeros(zero, block) / unit[:, None]
    return np.array([(block >= 0).sum(axis=1, dtype=np.int32), _sum_present(ratios)])


def _gap_sums(zero: Floats, mean: Floats, estimate: Estimate, block: Floats) -> Floats:
    """The mean gap is `var / mean^2` for moments, and `ln mean - mean ln x` for the likelihood."""
    ratios = _without_zeros(zero, block) / mean[:, None]
    if estimate == "moments":
        ratios -= 1
        return _sum_present(np.square(ratios, out=ratios))
    logs = ratios.clip(_SMALLEST, np.inf)
    ratios -= 1
    ratios -= np.log(logs, out=logs)
    return _sum_present(ratios)


def _sum_present(terms: Floats) -> Floats:
    sums = terms.sum(axis=1)
    return np.nansum(terms, axis=1) if np.isnan(sums).any() else sums


def _likeliest_shape(gap: Floats) -> Floats:
    """Solve `ln k - digamma(k) = gap`: a closed approximation, then Newton steps on 1/k."""
    from scipy.special import digamma, polygamma

    shape = first = (3 - gap + np.sqrt((gap - 3) ** 2 + 24 * gap)) / (12 * gap)
    for _ in range(6):
        error = np.log(shape) - digamma(shape) - gap
        shape = 1 / (1 / shape + error / (shape - shape**2 * polygamma(1, shape)))
    # For a large shape the approximation is closer than the rounding of those steps.
    return np.where(gap < 1e-5, first, shape)
