"""Checking the leaves, in-bag counts and labels that a user gives to the proximity functions."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from oddrows.arrays import Ints
from oddrows.errors import InputError
from oddrows.preprocess.labels import NO_LABEL, learn_classes


def checked_leaves(leaves: Any, name: str = "leaves") -> NDArray[Any]:
    """A user's leaves as a 2-D array of integers."""
    array = np.asarray(leaves)
    if array.ndim == 0 or array.size == 0 or array.dtype.kind not in "iuf":
        raise InputError(
            f"{name} must be whole numbers, with a row for each row and a column for each tree, "
            f"not {array.dtype} of shape {array.shape}. forest_leaves(model, X) gives them."
        )
    array = array.reshape(len(array), -1)
    if array.dtype.kind != "f":
        return array
    with np.errstate(invalid="ignore"):
        whole = array.astype(np.int64)
    if (wrong := whole != array).any():
        row, tree = np.argwhere(wrong)[0]
        raise InputError(
            f"{name}[{row}, {tree}] is {array[row, tree]}, which is not a leaf number. "
            "Pass forest_leaves(model, X), not X itself."
        )
    return whole


def checked_in_bag(inbag: Any, leaves: NDArray[Any]) -> NDArray[Any] | None:
    """A user's in-bag counts, in the shape of the leaves."""
    if inbag is None:
        return None
    counts = np.asarray(inbag)
    counts = counts[:, None] if counts.ndim == 1 else counts
    if counts.shape != leaves.shape or counts.dtype.kind not in "biuf" or not (counts >= 0).all():
        raise InputError(
            f"inbag must count how often each tree drew each row, with the shape of the leaves, "
            f"{leaves.shape}; it is {counts.dtype} of shape {counts.shape}."
        )
    return counts


def checked_new_leaves(new: Any, leaves: NDArray[Any]) -> NDArray[Any]:
    is_one_row = np.ndim(new) == 1 and leaves.shape[1] > 1
    new = checked_leaves([new] if is_one_row else new, "new")
    if new.shape[1] != leaves.shape[1]:
        raise InputError(
            f"new has {new.shape[1]:,} trees, but leaves has {leaves.shape[1]:,}. "
            "Both must come from the same forest."
        )
    return new


def checked_labels(labels: Any, n_rows: int) -> Ints:
    """Class codes, which are all 0 if there are no labels."""
    if labels is None:
        return np.zeros(n_rows, np.int64)
    labels = np.asarray(labels)
    if labels.shape not in [(n_rows,), (n_rows, 1)]:
        raise InputError(
            f"There are {n_rows:,} rows of leaves, but the labels have shape {labels.shape}. "
            "Give one label for each row."
        )
    codes = learn_classes(labels, may_be_unique=True)[1]
    if (absent := codes == NO_LABEL).any():
        raise InputError(
            f"Row {absent.argmax()} has no label. Leave such rows out, or use "
            "ProximityDetector, which judges them against the class that the forest predicts."
        )
    return codes
