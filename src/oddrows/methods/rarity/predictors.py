"""Each number compared with the one other column that best predicts it, along any curve.

Arrays here are columns x rows, and `sampled` is as in `ranks`.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import numpy as np

from oddrows.arrays import Bools, Floats, Ints
from oddrows.kernels.rarity.ranks import PRIOR_ROWS, look_up_predictors
from oddrows.methods.rarity.pair_tables import count_pairs, independent_counts, paired_columns
from oddrows.methods.rarity.ranks import N_RANK_LEVELS
from oddrows.schema import Index, Range, Shape

_MOST_PAIRS = 8192

ByLevel = Annotated[Floats, Shape("width", N_RANK_LEVELS)]


@dataclass(frozen=True)
class BestPredictors:
    #: For each column, the one with which it has the most mutual information.
    predictors: Annotated[Ints, Shape("width"), Index("width")]
    #: The number of rows at each of the predictor's levels and each of the column's own.
    counts: Annotated[Floats, Shape("width", N_RANK_LEVELS, N_RANK_LEVELS), Range(0)]
    #: At each of the predictor's levels: the column's mean, and its summed distance from that mean.
    means: ByLevel
    deviations: Annotated[ByLevel, Range(0)]
    #: The share of that distance from the overall mean which knowing the predictor takes away.
    explained: Annotated[Floats, Shape("width"), Range(0, 1)]

    @classmethod
    def fit(cls, values: Floats, levels: Ints, missing: Bools) -> BestPredictors:
        """From two or more columns."""
        width, pairs = len(values), paired_columns(len(values), _MOST_PAIRS)
        tables = count_pairs(levels, missing, pairs, N_RANK_LEVELS)
        information = np.tile(_mutual_information(tables), 2)
        order = np.lexsort((-information, pairs.ravel()))
        best = order[pairs.ravel()[order].searchsorted(np.arange(width))]
        predictors, counts = pairs[::-1].ravel()[best], tables[best % len(tables)]
        is_first = best < len(tables)
        counts[is_first] = counts[is_first].swapaxes(1, 2)

        known = ~(missing | missing[predictors])
        means, deviations = _means_and_deviations(values, levels[predictors], known)
        overall = _means_and_deviations(values, np.zeros_like(levels), known)[1][:, 0]
        explained = (1 - (deviations.sum(axis=1) + 1e-9) / (overall + 1e-9)).clip(min=0)
        return cls(predictors, counts, means, deviations, explained)

    def look_up(self, values: Floats, levels: Ints, missing: Bools, sampled: Bools) -> Floats:
        """Each row's largest residual, and its mean and largest mismatch, from C-ordered arrays.

        A residual is a cell's distance from its mean at its predictor's level, in mean such
        distances. It counts as far as the predictor explains the column, or any long tail would
        hide it. A mismatch is the log of expected over found rows at the two levels.
        """
        totals = np.zeros((3, len(sampled)))
        tables = self.predictors, self._mismatches, self._by_level
        look_up_predictors(*tables, values, levels, missing, sampled, totals)
        totals[1] /= len(values)
        return totals

    @cached_property
    def _mismatches(self) -> Floats:
        found = np.array([self.counts + 1, self.counts.clip(min=1)])
        return np.log((independent_counts(self.counts) + 1) / found)

    @cached_property
    def _by_level(self) -> Floats:
        sizes = self.counts.sum(axis=2)
        overall = self.deviations.sum(axis=1) / sizes.sum(axis=1).clip(min=1)
        summed = self.deviations + PRIOR_ROWS * overall[:, None]
        weights = np.broadcast_to(self.explained[:, None] ** 2, sizes.shape)
        return np.stack([self.means, sizes, summed, weights], axis=2)


def _means_and_deviations(values: Floats, levels: Ints, known: Bools) -> tuple[Floats, Floats]:
    """For each column and level, the mean and the summed distance from it."""
    places = (levels + N_RANK_LEVELS * np.arange(len(levels))[:, None])[known]
    cells, size = values[known], len(values) * N_RANK_LEVELS
    means = np.bincount(places, cells, size) / np.bincount(places, minlength=size).clip(min=1)
    deviations = np.bincount(places, np.abs(cells - means[places]), size).astype(np.float64)
    return means.reshape(len(values), -1), deviations.reshape(len(values), -1)


def _mutual_information(tables: Floats) -> Floats:
    """Times the number of rows, and less the half that chance adds for each cell of a table."""
    expected = independent_counts(tables)
    ratios = np.divide(tables, expected, np.ones_like(tables), where=tables > 0)
    return (tables * np.log(ratios) - (expected > 0) / 2).sum(axis=(1, 2))
