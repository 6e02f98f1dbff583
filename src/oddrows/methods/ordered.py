"""Order statistics: where values stand once they are sorted."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oddrows.arrays import Floats, Ints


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


def runs_of(ordered: Floats) -> tuple[Floats, Ints]:
    """The distinct values among sorted ones, and their counts."""
    starts = np.flatnonzero(np.append(len(ordered) > 0, ordered[1:] != ordered[:-1]))
    return ordered[starts], np.diff(starts, append=len(ordered))


def sorted_median(ordered: Floats) -> Any:
    """The median along the last axis, which is sorted. It cannot overflow."""
    return ordered[..., (ordered.shape[-1] - 1) // 2] / 2 + ordered[..., ordered.shape[-1] // 2] / 2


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


def stable_argsort(keys: Floats) -> Ints:
    """From two of NumPy's vectorised sorts, which are much quicker than its stable one."""
    order = np.argsort(keys)
    ordered = keys[order]
    group_starts = len(keys) * np.cumsum(np.append(False, ordered[1:] != ordered[:-1]))
    return np.sort(group_starts[: len(keys)] + order) - group_starts[: len(keys)]
