import numpy as np
import pandas as pd
import pytest

import oddrows
from tests.detectors.samples import each

DETECTORS = ["AutoDetector", "KNNDetector"]


@each(DETECTORS)
def test_a_cell_that_is_odd_only_beside_another_is_told_with_that_other(detector_type, rng):
    roles = rng.integers(0, 3, 1000)
    frame = pd.DataFrame(
        {
            "role": np.array(["intern", "engineer", "director"])[roles],
            "pay": (np.array([20, 60, 150])[roles] * rng.normal(1, 0.1, 1000)).round(),
            "age": rng.integers(20, 60, 1000),
        }
    )
    frame.loc[0] = ["intern", 150, 30]
    (why,) = detector_type().fit(frame).explain(frame[:1])
    assert "pay is 150" in why.reason
    assert "intern" in why.reason
    assert [cell.column for cell in why.cells if cell.suspect] == ["pay"]


@each(DETECTORS)
@pytest.mark.parametrize("blank", [0.5, 0.95])
def test_a_wild_cell_in_a_mostly_blank_column_is_first_and_named(detector_type, blank, rng):
    X = rng.normal(40, 5, (1000, 3))
    X[rng.random(1000) < blank, 2] = np.nan
    X[0, 2] = 5000
    detector = detector_type().fit(X)
    assert detector.outlier_scores_.argmax() == 0
    assert detector.is_outlier_.sum() <= 12
    assert detector.reasons(X[:1])[0].startswith(("x2 is 5000; similar", "x2 is 5000, but"))


def test_a_quoted_range_never_holds_the_cell(rng):
    X = rng.integers(0, 20, (300, 8)).astype(float)
    quoted = 0
    for explanation in oddrows.KNNDetector().fit(X).explain(X):
        for cell in explanation.cells:
            low, high = min(cell.similar), max(cell.similar)
            if cell.suspect and f"have {low:g} to {high:g}" in explanation.reason:
                quoted += 1
                assert not low <= cell.value <= high
    assert quoted > 20


def test_a_row_is_not_its_own_similar_row(rng):
    X = rng.standard_normal((50, 3))
    explanations = oddrows.KNNDetector().fit(X).explain(X)
    assert not any(row in why.similar_rows for row, why in enumerate(explanations))


def test_a_cell_that_similar_rows_share_is_held_against_the_model(rng):
    X = rng.gamma(20, size=(300, 2))
    X[:100] = 40, 20
    (reason,) = oddrows.GammaDetector(threshold=1e9).fit(X).reasons(X[:1])
    assert reason.startswith("x0 is 40, where the model expects 2")
