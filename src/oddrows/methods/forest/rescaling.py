"""Columns in a form that makes a forest independent of their units.

Tree libraries work in float32, which cannot tell 1,700,000,000 from 1,700,000,001, and scikit-learn
ignores gaps under 1e-7. So trees are grown on ranks or standardised columns, and their thresholds
are then put back into units.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from oddrows.arrays import Bools, Floats, Floats32
from oddrows.kernels.pool import map_blocks
from oddrows.methods.scaling import Scaler
from oddrows.methods.subsets import spaced

# Just off the middle, where rounding would decide the side of a later value on the same grid.
_SPLIT_POSITION = 0.501
_LARGEST = 1e30
# Past this many scale units a value grows only by its logarithm.
_LINEAR_RANGE = 4.0


class Standardised(NamedTuple):
    """For forests that split anywhere between two values, to which the gaps matter.

    Far tails are compressed. Otherwise most random splits would part only them from the rest.
    """

    values: Floats
    scaler: Scaler
    #: By column, how far from 0 a scaled value stays as it is.
    limit: Floats

    @classmethod
    def of(cls, values: Floats, n_jobs: int | None, changed: Bools | None = None) -> Standardised:
        """Standardise all the columns, or the `changed` ones."""
        changed = np.ones(values.shape[1], bool) if changed is None else changed
        centre, scale = np.zeros(len(changed)), np.ones(len(changed))
        if changed.any():
            centre[changed], scale[changed] = Scaler.fit(values[:, changed], n_jobs=n_jobs)
        scaler, limit = Scaler(centre, scale), np.where(changed, _LINEAR_RANGE, np.inf)
        return cls(compress_tails(scaler.apply(values), limit), scaler, limit)

    def in_units(self, columns: NDArray[Any], thresholds: Floats) -> Floats:
        """The thresholds of splits on these columns, in the columns' own units."""
        centre, scale, limit = (part[columns] for part in (*self.scaler, self.limit))
        scaled = compress_tails(thresholds, limit, np.sinh)
        splits = scaled * scale + centre
        # XGBoost splits just under a value, which rounding must not carry to the other side.
        return np.where((splits - centre) / scale > scaled, np.nextafter(splits, -np.inf), splits)


class Ranks(NamedTuple):
    """For forests that split midway between two values, which then need only their order."""

    #: Each value replaced by how many rows have a smaller one.
    values: Floats32
    #: M x N: at [j, r], a value of column j that parts the ranks up to r from the higher ones.
    splits: Floats

    @classmethod
    def of(cls, values: Floats, n_jobs: int | None) -> Ranks:
        ranked = np.empty(values.shape, np.float32, order="F")
        splits, fine = np.empty(values.shape[::-1]), fits_float32(values)

        def rank_block(start: int, stop: int) -> None:
            for j in range(start, stop):
                # No split may fall between values that the library will later take for the same.
                column = values[:, j].astype(np.float32 if fine[j] else np.float64)
                distinct, which, counts = np.unique(column, return_inverse=True, return_counts=True)
                ranked[:, j] = (counts.cumsum() - counts)[which]
                low = distinct.astype(np.float64)
                high = np.append(low[1:], low[-1])
                between = (1 - _SPLIT_POSITION) * low + _SPLIT_POSITION * high
                splits[j] = np.repeat(
                    np.where(between < high, np.maximum(between, low), low), counts
                )

        map_blocks(rank_block, len(splits), 1 + 50_000 // len(values), n_jobs, "Ranking")
        return cls(ranked, splits)

    def in_units(self, columns: NDArray[Any], thresholds: Floats) -> Floats:
        return self.splits[columns, thresholds.clip(0, self.splits.shape[1] - 1).astype(np.int64)]


def fits_float32(values: Floats) -> Bools:
    """Which columns keep their detail in float32."""
    sample = np.sort(spaced(values, 256), axis=0)
    low, high = sample[len(sample) // 10], sample[-1 - len(sample) // 10]
    least, most = values.min(axis=0), values.max(axis=0)
    low, high = np.where(low < high, [low, high], [least, most])
    is_coarse = high / 2 - low / 2 > 1e-4 * np.maximum(1, np.abs(high))
    return (is_coarse | (low == high)) & (np.maximum(-least, most) < _LARGEST)


def compress_tails(
    scaled: Floats, limit: Floats | float = _LINEAR_RANGE, compress: np.ufunc = np.arcsinh
) -> Floats:
    """Values as they are up to `limit` from 0, with `compress` applied to the part beyond."""
    near = scaled.clip(-limit, limit)
    far = near != scaled
    near[far] += compress(scaled[far] - near[far])
    return near
