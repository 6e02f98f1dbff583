"""The public functions that work from a forest's leaves alone."""

from typing import Any, Literal

from oddrows.arrays import Floats
from oddrows.detectors.core.parameters import POSITIVE, check_parameter, whole
from oddrows.detectors.forest.validation import (
    checked_in_bag,
    checked_labels,
    checked_leaves,
    checked_new_leaves,
)
from oddrows.errors import InputError
from oddrows.methods.forest.index import compact_leaves
from oddrows.methods.forest.measure import ClassScale
from oddrows.methods.forest.proximity import find_proximities
from oddrows.methods.forest.squared_sums import SquaredProximities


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
    check_parameter("mad_scale", mad_scale, POSITIVE)
    classes = checked_labels(labels, len(leaves))
    counts = checked_in_bag(inbag, leaves)
    in_bag = None if counts is None else counts > 0
    squares = SquaredProximities(*compact_leaves(leaves), classes, in_bag, n_jobs)
    scores = len(leaves) / squares.own_sums(n_jobs)
    return scores if raw else ClassScale.fit(scores, classes, mad_scale).apply(scores, classes)


def proximity(
    leaves: Any,
    inbag: Any = None,
    *,
    kind: Literal["shared", "gap"] = "shared",
    new: Any = None,
    sparse: bool = False,
    top_k: int | None = None,
    n_jobs: int | None = None,
) -> Any:
    """The share of trees in which two rows reach the same leaf.

    Parameters
    ----------
    leaves
        N x T: the leaf that each row reaches in each tree, as `forest_leaves` gives them.
    inbag
        N x T: how often each tree drew each row. With it, only the trees in which both rows are out
        of bag count, as in R. New rows are out of bag in every tree.
    kind
        "shared" for Breiman's proximity. "gap" for RF-GAP, which needs `inbag`: each row's weights
        sum to 1, and times the training targets they give the forest's out-of-bag predictions.
    new
        The leaves of n other rows. The result then compares those with the N rows.
    sparse
        Give a SciPy `csr_array`.
    top_k
        Keep only each row's k closest other rows; of equally close ones, the earliest.
    n_jobs
        Threads to use. None is every core that the process may use.

    Returns
    -------
    An N x N (or n x N) array or sparse array; or, with `top_k` alone, the pair
    `(rows, proximities)`. A result that would not fit in memory raises `TooLargeError` at once.

    Examples
    --------
    >>> proximity([[0, 0], [0, 1]]).tolist()
    [[1.0, 0.5], [0.5, 1.0]]
    """
    leaves = checked_leaves(leaves)
    counts = checked_in_bag(inbag, leaves)
    check_parameter("top_k", top_k, None, whole(1))
    check_parameter("kind", kind, "shared", "gap")
    if kind == "gap" and inbag is None:
        raise InputError(
            "kind='gap' needs inbag: how often each tree drew each row. It is defined for forests "
            "that draw samples and average their trees, and not for boosting."
        )
    new = None if new is None else checked_new_leaves(new, leaves)
    return find_proximities(
        leaves, counts, kind=kind, new=new, sparse=sparse, top_k=top_k, n_jobs=n_jobs
    )
