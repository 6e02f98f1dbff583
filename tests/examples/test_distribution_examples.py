import runpy

import numpy as np

from tests.conftest import ROOT


def detector_of(name):
    return runpy.run_path(str(ROOT / "examples" / f"{name}.py"))["detector"]


def test_gamma_puts_the_swapped_weight_first():
    detector = detector_of("gamma_davis")
    assert detector.outlier_scores_.argmax() == 11
    assert detector.is_outlier_.sum() == 2


def test_em_recovers_the_signal_and_the_noise():
    detector = detector_of("noisy_signal")
    np.testing.assert_allclose(detector.weights_, [[0.6, 0.4]], atol=0.03)
    np.testing.assert_allclose(detector.means_, [[3, 0]], atol=0.3)
    np.testing.assert_allclose(detector.sds_, [[0.5, 3]], rtol=0.1)


def test_two_clusters_remain_and_the_swapped_row_stands_far_above():
    detector = detector_of("mixture_davis")
    scores = detector.outlier_scores_
    assert detector.n_components_ == 2
    assert scores[11] > 10 * np.delete(scores, 11).max()
