import runpy

import numpy as np

from tests.conftest import ROOT


def test_both_criteria_single_out_the_last_point():
    example = runpy.run_path(str(ROOT / "examples" / "knn_criteria.py"))
    assert np.flatnonzero(example["by_distance"].is_outlier_).tolist() == [20]
    assert np.flatnonzero(example["by_count"].is_outlier_).tolist() == [20]


def test_distance_suspects_the_loose_cluster_and_lof_finds_p():
    example = runpy.run_path(str(ROOT / "examples" / "lof_two_clusters.py"))
    names, lof = example["names"], example["detector"]
    assert set(names[example["by_distance"].is_outlier_]) == {"loose"}
    assert names[lof.outlier_scores_.argmax()] == "p"
    assert lof.is_outlier_[-2:].tolist() == [True, False]
