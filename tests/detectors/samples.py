"""The detectors and the small tables that the shared tests run on."""

import numpy as np
import pandas as pd
import pytest

from oddrows.detectors.core.registry import METHODS

ALL = [method.class_name for method in METHODS.values()]
FORESTS = ["ProximityDetector", "LabelDetector"]
UNLABELLED = [name for name in ALL if name != "LabelDetector"]


def each(names, but=()):
    """Run a test once for each detector class, as `detector_type`."""
    chosen = [name for name in names if name not in but]
    return pytest.mark.parametrize("detector_type", chosen, indirect=True)


def ordinary_rows(rng, n_rows, n_columns=3):
    """Normal rows around 10, so that gamma can take them too."""
    return 10 + rng.standard_normal((n_rows, n_columns))


def labels_for(detector_type, X):
    return np.where(X[:, 0] > 10, "high", "low") if detector_type.uses_labels else None


def mixed_frame(n_rows, seed=0):
    """An identifier, numbers with a gap, a date, a category, a boolean and a class."""
    rng = np.random.default_rng(seed)
    length, mass = ordinary_rows(rng, n_rows, 2).round(2).T
    mass[3] = np.nan
    return pd.DataFrame(
        {
            "id": [f"A{row:04}" for row in range(n_rows)],
            "length": length,
            "mass": mass,
            "made": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 90, n_rows), "D"),
            "colour": rng.choice(["red", "green", "blue"], n_rows),
            "boxed": rng.random(n_rows) < 0.5,
            "grade": np.where(length > 10, "long", "short"),
        }
    )
