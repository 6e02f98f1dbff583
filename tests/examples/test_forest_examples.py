import runpy

import numpy as np

from tests.conftest import ROOT


def test_the_best_of_20_forests_suspects_rows_between_the_two_close_species():
    example = runpy.run_path(str(ROOT / "examples" / "iris_forest.py"))
    detector = example["detector"]
    assert len(detector.oob_accuracies_) == 20
    assert detector.forest_.oob_score_ == detector.oob_accuracies_.max() > 0.9
    assert set(example["species"][example["worst"]]) == {"versicolor", "virginica"}


def test_xgboosts_leaves_give_the_detectors_scores():
    example = runpy.run_path(str(ROOT / "examples" / "iris_xgboost.py"))
    np.testing.assert_array_equal(example["scores"], example["detector"].outlier_scores_)
