"""Order statistics: where values stand once they are sorted."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oddrows.arrays import Bools, Floats, Ints

#: Values this close, relatively, are tied: rounding must not part equal rows or distances.
TIE = 1e-10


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


def sorted_quantiles(ordered: Floats, shares: Sequence[float] | Floats) -> Floats:
    """Of sorted values, the one nearest to each share of the way along."""
    return ordered[(np.asarray(shares) * (len(ordered) - 1) + 0.5).astype(np.intp)]


def interpolated_quantile(values: Floats, share: float) -> float:
    """As `np.quantile`, whose selection of two places at once is several times as slow."""
    place, fraction = divmod(share * (len(values) - 1), 1)
    parted = np.partition(values, int(place))
    low = parted[int(place)]
    return float(low + fraction * (parted[int(place) + 1 :].min() - low) if fraction else low)


def nearest_quantile(values: Floats, share: float) -> float:
    """As `sorted_quantiles`, of values in any order. Far quicker than NumPy's on few values."""
    place = int(share * (len(values) - 1) + 0.5)
    return float(np.partition(values, place)[place])


def stable_argsort(keys: Floats) -> Ints:
    """From two of NumPy's vectorised sorts, which are much quicker than its stable one."""
    order = np.argsort(keys)
    ordered = keys[order]
    group_starts = len(keys) * np.cumsum(np.append(False, ordered[1:] != ordered[:-1]))
    return np.sort(group_starts[: len(keys)] + order) - group_starts[: len(keys)]


def shortest_run(ordered: Floats, n_steps: int) -> Floats:
    """The `n_steps + 1` successive sorted values that lie closest together."""
    start = int(np.argmin(ordered[n_steps:] - ordered[: len(ordered) - n_steps]))
    return ordered[start : start + n_steps + 1]


def finest_step(values: Floats) -> Any:
    """The smallest difference between two distinct values of each column; 0 if all are equal."""
    steps = np.diff(np.sort(values, axis=0), axis=0)
    finest = np.where(steps > 0, steps, np.inf).min(axis=0, initial=np.inf)
    return np.where(finest < np.inf, finest, 0.0)[()]


def extremes(values: Floats) -> Floats:
    """Each column's least and greatest value, as 2 x M; NaN if it has none."""
    # NumPy reduces a few long rows much faster than many short ones.
    n_rows, width = values.shape
    fold = max(1, 512 // max(width, 1))
    folded = values[: n_rows - n_rows % fold].reshape(n_rows // fold, fold * width)
    ends = [extreme.reduce(folded, initial=np.nan) for extreme in (np.fmin, np.fmax)]
    rest = np.vstack([np.reshape(ends, (2 * fold, width)), values[-fold:]])
    return np.array([np.fmin.reduce(rest), np.fmax.reduce(rest)])


def typical_values(groups: Floats, categorical: Bools) -> Floats:
    """For n groups of k rows, each column's median, or commonest category. NaN is skipped."""
    ordered = np.sort(groups, axis=1)
    middle = np.maximum((~np.isnan(ordered)).sum(axis=1, keepdims=True) - 1, 0) // 2
    if categorical.any():
        codes = ordered[:, :, categorical]
        places = np.arange(codes.shape[1])[:, None]
        opens_run = np.diff(codes, axis=1, prepend=np.nan) != 0
        run_lengths = places - np.maximum.accumulate(np.where(opens_run, places, 0), axis=1)
        middle[:, :, categorical] = run_lengths.argmax(axis=1, keepdims=True)
    return np.take_along_axis(ordered, middle, axis=1)[:, 0]
