"""Labels of any type, as class codes."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from oddrows.arrays import Ints

NO_LABEL = -1
UNSEEN_LABEL = -2


def learn_classes(labels: Any) -> tuple[NDArray[Any], Ints]:
    """The sorted classes, and each row's position among them or `NO_LABEL`."""
    return np.unique(np.asarray(labels), return_inverse=True)


def match_classes(labels: Any, classes: NDArray[Any]) -> Ints:
    """Each row's position among known classes, `NO_LABEL` or `UNSEEN_LABEL`."""
    codes = {label: code for code, label in enumerate(classes.tolist())}
    return np.array([codes.get(label, UNSEEN_LABEL) for label in np.asarray(labels).tolist()])
