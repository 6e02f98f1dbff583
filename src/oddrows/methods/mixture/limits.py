"""The scores that few fresh rows from a fitted normal would pass."""

import numpy as np

from oddrows.arrays import Floats
from oddrows.methods.mixture.model import Mixture

_LEAST_DF = 5


def t_squared_limit(
    width: int, n_rows: Floats | int, df: tuple[float, Floats | int], tail: Floats | float
) -> Floats:
    """Hotelling's T-squared that a share `tail` of fresh rows pass.

    `df` has the degrees of freedom of the F distribution, usually `(width, n_rows - width)`.
    """
    from scipy.special import fdtri

    return width * (n_rows + 1) / df[1] * fdtri(*df, 1 - tail)


def mixture_limit(mixture: Mixture, n_rows: int, tail: float) -> float:
    """The score that a share `tail` of a component's fresh rows pass, averaged over components."""
    width, counts = mixture.means.shape[1], mixture.weights * n_rows
    df = width, np.maximum(counts - width, _LEAST_DF)
    distances = t_squared_limit(width, counts, df, tail) * narrowing(mixture, n_rows)
    return float(mixture.weights @ (distances / 2 - mixture.log_peaks))


def narrowing(mixture: Mixture, n_rows: int) -> Floats:
    """How much too narrow a component of few rows can be: variational Bayes divides by n + M."""
    width = mixture.means.shape[1]
    return 1 + width / np.maximum(mixture.weights * n_rows, width)
