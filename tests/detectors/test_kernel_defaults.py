"""What the defaults of the two kernel methods promise."""

import numpy as np

from tests.detectors.samples import each

KERNEL_METHODS = ["KDEDetector", "SVDDDetector"]


@each(KERNEL_METHODS)
def test_fresh_rows_of_coin_tosses_are_flagged_near_the_stated_share(detector_type, rng):
    def share():
        X, fresh = rng.integers(0, 2, (2, 1000, 9))
        return np.mean(detector_type(contamination=0.1).fit(X).predict(fresh) == -1)

    assert np.mean([share() for _ in range(5)]) <= 0.15


@each(KERNEL_METHODS)
def test_the_automatic_cut_is_quiet_on_clean_tables_of_many_kinds(detector_type, rng):
    for n_columns in (1, 3, 50):
        shape = (600, n_columns)
        normal = rng.normal(size=shape)
        clustered = normal + 8 * rng.integers(0, 3, (600, 1))
        mostly_copies = normal * (rng.random((600, 1)) < 0.2)
        for X in (normal, clustered, mostly_copies, rng.random(shape), rng.poisson(2, shape)):
            assert detector_type().fit(X).is_outlier_.mean() <= 0.01
