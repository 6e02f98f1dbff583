"""Small functions of numbers."""

from typing import Any

import numpy as np

from oddrows.arrays import Floats


def expit(log_odds: Any) -> Any:
    """The probability, for a number or an array. Importing SciPy's would outlast a small scan."""
    return np.exp(-np.logaddexp(0, -log_odds))


def significant(value: float, digits: int) -> float:
    """`value`, rounded to so many significant digits."""
    return float(f"{value:.{digits}g}")


def with_largest_positive(vectors: Floats) -> Floats:
    """Eigenvectors along the last axis, signed so that the largest entry of each is positive."""
    largest = np.take_along_axis(vectors, np.abs(vectors).argmax(axis=-1, keepdims=True), axis=-1)
    return vectors * np.sign(largest)
