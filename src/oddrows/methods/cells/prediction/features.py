"""Rows as predictors: bins for the trees, terms for the linear fits, levels for group effects."""

from __future__ import annotations

from typing import Annotated, NamedTuple

import numpy as np

from oddrows.arrays import Bools, Floats, Ints
from oddrows.kernels.cells.linear import standardise
from oddrows.kernels.cells.lookup import count_edges
from oddrows.kernels.cells.trees import N_BINS, Bytes
from oddrows.methods.cells.prediction.folds import folds_of
from oddrows.methods.cells.records import for_one_model, join_records
from oddrows.methods.cells.scales import Scales, spread_of
from oddrows.methods.ordered import sorted_quantiles
from oddrows.schema import Allow, Lengths, Range, Shape

# Bins are narrower in the tails, where neighbouring ranks are farther apart.
_EVEN = np.linspace(0, 1, N_BINS)[1:-1]
_EDGE_SHARES = (_EVEN + (1 - np.cos(np.pi * _EVEN)) / 2) / 2
_FEWEST_MISSING = 20


class Predictors(NamedTuple):
    """A block of rows. Every array has one column for each row."""

    #: M x n, as encoded, NaN where missing.
    values: Floats
    #: M x n. Bin 0 holds missing cells and unseen categories.
    bins: Bytes
    #: 2M x n: each column standardised, then each on its logged scale; 0 where missing.
    design: Floats
    #: 2M x n: the standard error of each term, for a missing or far value.
    term_errors: Floats
    folds: Bytes
    #: M x n: missing cells, in columns where those are too rare for the trees to have learnt.
    unknown: Bools


class Features(NamedTuple):
    """How each column becomes a predictor."""

    edges: Annotated[Floats, Shape("cell columns", N_BINS), Allow.INFINITY]
    #: Logarithmic for a positive column, so that a product is a sum of terms.
    log_scales: Annotated[Scales, Lengths(scales="cell columns")]
    #: The plain and the logged term's centre and spread, and its range once standardised.
    centres: Annotated[Floats, Shape("cell columns", 2)]
    spreads: Annotated[Floats, Shape("cell columns", 2), Range(above=0)]
    lows: Annotated[Floats, Shape("cell columns", 2)]
    highs: Annotated[Floats, Shape("cell columns", 2)]

    #: Whether nearly all of the column's values are well above 0.
    positive: Annotated[Bools, Shape("cell columns")]
    seldom_missing: Annotated[Bools, Shape("cell columns")]

    @classmethod
    def fit(cls, ordered: list[Floats], categorical: Bools, n_rows: int) -> Features:
        """From each column's sorted values."""
        return join_records(
            [_fit_column(*column, n_rows) for column in zip(ordered, categorical, strict=True)]
        )

    def predictors(self, values: Floats, seed: int, folds: Bytes | None = None) -> Predictors:
        """Of M x n values. A row's fold follows from its bins, unless `folds` are given."""
        bins = np.empty(values.shape, np.uint8)
        count_edges(values, self.edges, bins)
        missing = np.isnan(values) | self.rare_zeros(values)
        unknown = missing & self.seldom_missing[:, None]
        bins *= ~missing
        design, term_errors = np.empty((2, *values.shape)), np.empty((2, *values.shape))
        design[0] = values
        design[1] = self.log_scales.forward(values, np.arange(len(values))[:, None])
        standardise(design, missing, self.centres, self.spreads, self.lows, self.highs, term_errors)
        if folds is None:
            folds = folds_of(bins, seed)
        shape = (2 * len(values), values.shape[1])
        return Predictors(
            values, bins, design.reshape(shape), term_errors.reshape(shape), folds, unknown
        )

    def rare_zeros(self, values: Floats) -> Bools:
        """Of M x n values, each 0 among positive ones. It may stand for a missing value."""
        return (values == 0) & self.positive[:, None]

    def undo(self, terms: Floats, columns: Ints, logged: Bools) -> tuple[Floats, Floats]:
        """The values that have these terms (a row for each column), and their slope per term."""
        side, at = logged.astype(np.intp), columns[:, None]
        spreads = self.spreads[columns, side, None]
        values = terms * spreads + self.centres[columns, side, None]
        units = np.repeat(spreads, terms.shape[1], axis=1)
        values[logged] = self.log_scales.inverse(values[logged], at[logged])
        units[logged] *= self.log_scales.jacobian(values[logged], at[logged])
        return values, units


def bin_edges(ordered: Floats) -> Floats:
    """Edges that give a common value a bin of its own. The first sets missing cells apart."""
    inner = ordered[1:][ordered[1:] > ordered[:-1]]
    if len(inner) > N_BINS - 2:
        places = sorted_quantiles(ordered, _EDGE_SHARES)
        repeats = np.append(False, places[1:] == places[:-1])
        following = np.searchsorted(inner, places[repeats], side="right").clip(0, len(inner) - 1)
        inner = np.union1d(places, inner[following])
    return np.concatenate([[-np.inf], inner, np.full(N_BINS - 1 - len(inner), np.inf)])


def _fit_column(ordered: Floats, categorical: bool, n_rows: int) -> Features:
    if categorical:
        # Codes are in order of frequency, and the rarest share the last bin.
        edges = np.append(np.arange(N_BINS - 1) - 0.5, np.inf)
        log_scale = Scales.around(0, 1)
    else:
        edges = bin_edges(ordered)
        low, median = sorted_quantiles(ordered, [0.01, 0.5])
        log_scale = (
            Scales.logarithmic(ordered)
            if low >= 0
            else Scales.signed(ordered) or Scales.around(median, spread_of(ordered))
        )
    terms = (ordered, log_scale.forward(ordered, 0))
    spreads = np.array([spread_of(term) for term in terms])
    lows, highs = np.array([sorted_quantiles(term, [0.005, 0.995]) for term in terms]).T
    centres = np.array([t.clip(*sorted_quantiles(t, [0.05, 0.95])).mean() for t in terms])
    lowest, highest = (lows - centres) / spreads, (highs - centres) / spreads
    is_positive = not categorical and lows[0] > 0.05 * spreads[0]
    seldom_missing = n_rows - len(ordered) < _FEWEST_MISSING
    others = for_one_model(centres, spreads, lowest, highest, is_positive, seldom_missing)
    return Features(edges[None], log_scale, *others)
