"""Small functions of numbers, and the factors between common units."""

from typing import Any

import numpy as np

CM_PER_INCH = 2.54
POUNDS_PER_KG = 1 / 0.45359237
KM_PER_MILE = 1.609344
FEET_PER_METRE = 1 / 0.3048


def expit(log_odds: Any) -> Any:
    """The probability, for a number or an array. Importing SciPy's would outlast a small scan."""
    return np.exp(-np.logaddexp(0, -log_odds))


def significant(value: float, digits: int) -> float:
    """`value`, rounded to so many significant digits."""
    return float(f"{value:.{digits}g}")
