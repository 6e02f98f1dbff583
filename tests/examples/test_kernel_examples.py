import runpy

import numpy as np
import pytest

from tests.conftest import ROOT


def detector_of(name):
    return runpy.run_path(str(ROOT / "examples" / f"{name}.py"))["detector"]


def test_the_swapped_row_stands_far_above_the_rest_in_density():
    scores = detector_of("kde_davis").outlier_scores_
    assert scores[11] > 10 * np.delete(scores, 11).max()


def test_the_swapped_row_is_farthest_outside_the_ball(expected):
    detector = detector_of("svdd_davis")
    radius_squared = expected["davis"]["svdd_radius_squared"]
    assert detector.radius_squared_ == pytest.approx(radius_squared, abs=1e-4)
    assert detector.outlier_scores_.argmax() == 11
    assert np.mean(detector.outlier_scores_ > 0) <= 0.05 <= len(detector.support_) / 200
