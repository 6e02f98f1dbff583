"""The detectors and the small tables that the shared tests run on."""

import numpy as np
import pytest

from oddrows.detectors.catalogue import METHODS

ALL = [method.class_name for method in METHODS.values()]
FORESTS = ["ProximityDetector", "LabelDetector"]
UNLABELLED = [name for name in ALL if name not in FORESTS]


def each(names, but=()):
    """Run a test once for each detector class, as `detector_type`."""
    chosen = [name for name in names if name not in but]
    return pytest.mark.parametrize("detector_type", chosen, indirect=True)


def ordinary_rows(rng, n_rows, n_columns=3):
    """Normal rows around 10, so that gamma can take them too."""
    return 10 + rng.standard_normal((n_rows, n_columns))


def labels_for(detector_type, X):
    return np.where(X[:, 0] > 10, "high", "low") if detector_type.uses_labels else None
