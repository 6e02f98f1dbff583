"""Rows in groups, each of which is known by an integer code."""

from collections.abc import Iterator

import numpy as np

from oddrows.arrays import Floats, Ints
from oddrows.methods.subsets import present

# A group's spread is shrunk towards the pooled one, as if by this many rows.
_PRIOR_ROWS = 8
# Spreads come from this quantile of the absolute residuals, since the median would often be 0.
_QUANTILE, _NORMAL_QUANTILE = 0.8, 1.2816
_LEAST_SPREAD_SHARE = 0.01
# The variance of the median of n normal values is this over n, in units of their own.
_MEDIAN_VARIANCE = np.pi / 2


def factorise(values: Floats) -> tuple[Floats, Ints]:
    """The distinct values in order, and each cell's position among them; -1 for NaN."""
    is_known = values == values
    known = values[is_known]
    codes = np.full(len(values), -1)
    if len(known) and known.min() >= 0 and known.max() < len(values) and not (known % 1).any():
        whole = known.astype(np.int64)
        is_present = np.bincount(whole) > 0
        codes[is_known] = (np.cumsum(is_present) - 1)[whole]
        return np.flatnonzero(is_present).astype(np.float64), codes
    distinct, codes[is_known] = np.unique(known, return_inverse=True)
    return distinct, codes


def rows_by_group(groups: Ints) -> Iterator[tuple[int, Ints]]:
    """Each group that occurs, in order, with its rows."""
    order = np.argsort(groups, kind="stable")
    present, starts = np.unique(groups[order], return_index=True)
    return zip(present.tolist(), np.split(order, starts[1:]), strict=True)


def place_in_group(groups: Ints, order: Ints) -> Ints:
    """For each row, how many rows of its group come before it in `order`."""
    order = order[np.argsort(groups[order], kind="stable")]
    places = np.empty(len(order), np.int64)
    places[order] = np.arange(len(order)) - groups[order].searchsorted(groups[order])
    return places


def group_value_counts(groups: Ints, codes: Ints) -> tuple[Ints, Ints, Ints, Ints]:
    """The group, code and count of each pair that occurs; and where each group's pairs start.

    They are in order of group, with each group's commonest code first.
    """
    n_codes = codes.max() + 1
    pairs, counts = np.unique(groups * n_codes + codes, return_counts=True)
    order = np.lexsort((-counts, pairs // n_codes))
    groups, codes = np.divmod(pairs[order], n_codes)
    return groups, codes, counts[order], np.flatnonzero(np.diff(groups, prepend=-1))


def group_quantiles(
    values: Floats, groups: Ints, n_groups: int, share: float
) -> tuple[Floats, Ints]:
    """Each group's quantile of its known values, or NaN, and their number."""
    is_known = (values == values) & (groups >= 0)
    values, groups = values[is_known], groups[is_known]
    counts = np.bincount(groups, minlength=n_groups)
    by_value = np.argsort(values)
    # Small integers are sorted by radix, which is several times as quick.
    by_group = np.argsort(groups[by_value].astype(np.min_scalar_type(n_groups)), kind="stable")
    ordered = np.append(values[by_value[by_group]], np.nan)
    middle = np.where(counts > 0, np.cumsum(counts) - counts + share * (counts - 1), -1)
    low, high = ordered[np.floor(middle).astype(int)], ordered[np.ceil(middle).astype(int)]
    return low + (high - low) * (middle % 1), counts


def group_spreads(residuals: Floats, groups: Ints, n_groups: int) -> Floats:
    """The usual size of each group's residuals, and last that of all groups together."""
    sizes = np.abs(residuals)
    known = present(sizes)
    pooled = np.quantile(known, _QUANTILE) if len(known) else 0.0
    own, counts = group_quantiles(sizes, groups, n_groups, _QUANTILE)
    # A geometric mean, since one group may be a hundred times as steady as another.
    weights = counts / (counts + _PRIOR_ROWS)
    shrunk = np.fmax(own, _LEAST_SPREAD_SHARE * pooled) ** weights * pooled ** (1 - weights)
    return np.append(shrunk, pooled) / _NORMAL_QUANTILE


def group_medians_and_spreads(
    values: Floats, groups: Ints, n_groups: int, fewest: int = 1
) -> tuple[Floats, Floats]:
    """Each group's median, NaN if it has under `fewest` values, and the spread of a new value.

    A last entry is for rows in no group: NaN, and the pooled spread.
    """
    medians, sizes = group_quantiles(values, groups, n_groups, 0.5)
    medians = np.append(np.where(sizes >= fewest, medians, np.nan), np.nan)
    spreads = group_spreads(values - medians[groups], groups, n_groups)
    spreads[:-1] *= np.sqrt(1 + _MEDIAN_VARIANCE / np.maximum(sizes, 1))
    return medians, spreads
