"""Small functions of numbers."""

from typing import Any

import numpy as np


def expit(log_odds: Any) -> Any:
    """The probability, for a number or an array. Importing SciPy's would outlast a small scan."""
    return np.exp(-np.logaddexp(0, -log_odds))


def significant(value: float, digits: int) -> float:
    """`value`, rounded to so many significant digits."""
    return float(f"{value:.{digits}g}")
