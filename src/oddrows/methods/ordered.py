"""Look-ups, counts, quantiles and groups that rest on sorting."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oddrows.arrays import Bools, Floats, Ints


def find_sorted(keys: NDArray[Any], wanted: NDArray[Any]) -> Ints:
    """Where each wanted number stands among sorted keys, or -1."""
    if not len(keys):
        return np.full(wanted.shape, -1)
    places = np.minimum(keys.searchsorted(wanted), len(keys) - 1)
    return np.where(keys[places] == wanted, places, -1)


def nearest_sorted(ordered: Floats, values: Floats) -> Ints:
    """Where the nearest to each value stands among sorted ones."""
    return np.searchsorted(ordered[:-1] / 2 + ordered[1:] / 2, values)


def between(ordered: Floats, low: float, high: float) -> Floats:
    """The sorted values from `low` to `high`, both included."""
    return ordered[ordered.searchsorted(low) : ordered.searchsorted(high, "right")]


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


def place_in_group(groups: Ints, order: Ints) -> Ints:
    """For each row, how many rows of its group come before it in `order`."""
    order = order[np.argsort(groups[order], kind="stable")]
    places = np.empty(len(order), np.int64)
    places[order] = np.arange(len(order)) - groups[order].searchsorted(groups[order])
    return places


def true_cells(mask: Bools) -> tuple[Ints, Ints]:
    """`np.nonzero` of a matrix, several times as quickly where few cells are true."""
    places = np.flatnonzero(mask)
    rows = places // max(mask.shape[1], 1)
    return rows, places - rows * mask.shape[1]


def runs_of(ordered: Floats) -> tuple[Floats, Ints]:
    """The distinct values among sorted ones, and their counts."""
    starts = np.flatnonzero(np.append(len(ordered) > 0, ordered[1:] != ordered[:-1]))
    return ordered[starts], np.diff(starts, append=len(ordered))


def quantiles(ordered: Floats, shares: Sequence[float] | Floats) -> Floats:
    """Of sorted values, the one nearest to each share of the way along."""
    return ordered[(np.asarray(shares) * (len(ordered) - 1) + 0.5).astype(np.intp)]


def interpolated_quantile(values: Floats, share: float) -> float:
    """As `np.quantile`, whose selection of two places at once is several times as slow."""
    place, fraction = divmod(share * (len(values) - 1), 1)
    parted = np.partition(values, int(place))
    low = parted[int(place)]
    return float(low + fraction * (parted[int(place) + 1 :].min() - low) if fraction else low)


def quantile(values: Floats, share: float) -> float:
    """As `quantiles`, of values in any order. Many times quicker than NumPy's on a small array."""
    place = int(share * (len(values) - 1) + 0.5)
    return float(np.partition(values, place)[place])


def rows_by_group(groups: Ints) -> Iterator[tuple[int, Ints]]:
    """Each group that occurs, in order, with its rows."""
    order = np.argsort(groups, kind="stable")
    present, starts = np.unique(groups[order], return_index=True)
    return zip(present.tolist(), np.split(order, starts[1:]), strict=True)


def stable_argsort(keys: Floats) -> Ints:
    """From two of NumPy's vectorised sorts, which are much quicker than its stable one."""
    order = np.argsort(keys)
    ordered = keys[order]
    group_starts = len(keys) * np.cumsum(np.append(False, ordered[1:] != ordered[:-1]))
    return np.sort(group_starts[: len(keys)] + order) - group_starts[: len(keys)]
