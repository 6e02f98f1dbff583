"""Breiman's class-wise outlier measure, without the proximity matrix."""

from __future__ import annotations

import math
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from oddrows.arrays import Floats, Ints
from oddrows.errors import InputError
from oddrows.methods.forest.index import compact_leaves
from oddrows.methods.forest.squared_sums import SquaredProximities
from oddrows.methods.forest.validation import checked_in_bag, checked_labels, checked_leaves
from oddrows.methods.grouping import group_quantiles

# A MAD this small beside its median is rounding error.
_ROUNDING = 1e-12


def outlier_measure(
    leaves: Any,
    labels: Any = None,
    inbag: Any = None,
    mad_scale: float = 1.0,
    *,
    raw: bool = False,
    n_jobs: int | None = None,
) -> Floats:
    """How far each row is from the rest of its class, by Breiman's measure. Exact, in linear time.

    `raw(i)` is N over the sum of `prox(i, k)^2` for the rows k of i's class, i included. The score
    is `(raw - class median) / class MAD`, or `raw - median` where the MAD is 0.

    Parameters
    ----------
    leaves
        N x T: the leaf that each row reaches in each tree, as `forest_leaves` gives them.
    labels
        Each row's class. Without them all rows form one class.
    inbag
        N x T: how often each tree drew each row. With it proximities are out-of-bag ones, as in R.
        That form alone costs the sum of squared leaf sizes, and warns if that is huge.
    mad_scale
        Multiplies the MAD. 1.4826 gives the scores of R's `randomForest::outlier`.
    raw
        Give the raw scores, before they are centred and scaled.
    n_jobs
        Threads to use. None is every core that the process may use.

    Returns
    -------
    N scores, higher for more outlying rows.

    Examples
    --------
    >>> outlier_measure([[0, 0], [0, 0], [1, 1]], raw=True).tolist()
    [1.5, 1.5, 3.0]
    """
    leaves = checked_leaves(leaves)
    if not (isinstance(mad_scale, Real) and 0 < float(mad_scale) < math.inf):
        raise InputError(f"mad_scale must be a number above 0, not {mad_scale!r}.")
    classes = checked_labels(labels, len(leaves))
    in_bag = checked_in_bag(inbag, leaves)
    squares = SquaredProximities(*compact_leaves(leaves), classes, in_bag, n_jobs)
    scores = len(leaves) / squares.own_sums(n_jobs)
    return scores if raw else ClassScale.fit(scores, classes, mad_scale).apply(scores, classes)


class ClassScale(NamedTuple):
    """Each class's median and MAD of the raw scores. A class with no rows has a median of NaN."""

    medians: Floats
    mads: Floats

    @classmethod
    def fit(cls, raw: Floats, classes: Ints, mad_scale: float = 1.0) -> ClassScale:
        n_classes = classes.max() + 1
        medians = group_quantiles(raw, classes, n_classes, 0.5)[0]
        mads = group_quantiles(np.abs(raw - medians[classes]), classes, n_classes, 0.5)[0]
        return cls(medians, np.where(mads > _ROUNDING * medians, mad_scale * mads, 1.0))

    def apply(self, raw: Floats, classes: Ints) -> Floats:
        return (raw - self.medians[classes]) / self.mads[classes]
