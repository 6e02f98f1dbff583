"""Kernel density and its cross-validation, beside SciPy, scikit-learn and statsmodels."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.stats import gaussian_kde
from sklearn.neighbors import KernelDensity
from statsmodels.nonparametric.kernel_density import KDEMultivariate

from benchmarks.harness import Result, adbench_table, race
from oddrows import KDEDetector

WIDTH = 0.5


def run(data: Path) -> Iterator[Result]:
    magic = adbench_table(data, "magic.gamma")
    yield exact_density(magic)
    yield cross_validation(np.ascontiguousarray(magic[:2000, :3]))


def exact_density(X: np.ndarray) -> Result:
    # SciPy's kernel always has the shape of the data's covariance, so all get sphered rows.
    sphered = X @ np.linalg.inv(np.linalg.cholesky(np.cov(X.T))).T
    n_rows, n_columns = X.shape
    peak = (2 * np.pi * WIDTH**2) ** (-n_columns / 2)

    def check(scores, densities):
        with_own_kernel = (np.exp(-scores) * (n_rows - 1) + peak) / n_rows
        # scikit-learn's tree is wrong for a few rows in the tails.
        assert np.isclose(with_own_kernel, densities, rtol=1e-8, atol=0).mean() > 0.99

    return race(
        f"Exact KDE of all rows, magic, {n_rows:,} x {n_columns}",
        lambda: KDEDetector(bandwidth=WIDTH, scaling=None).fit(sphered).outlier_scores_,
        {
            "SciPy": lambda: gaussian_kde(sphered.T, WIDTH)(sphered.T),
            "scikit-learn": lambda: np.exp(
                KernelDensity(bandwidth=WIDTH).fit(sphered).score_samples(sphered)
            ),
        },
        check,
        at_least=40,
    )


def cross_validation(X: np.ndarray) -> Result:
    widths = np.geomspace(0.05, 2, 30)
    n_rows, n_columns = X.shape
    peer = KDEMultivariate(X, "c" * n_columns, bw=np.ones(n_columns), rng=0)
    return race(
        f"LSCV over 30 bandwidths, magic, {n_rows:,} x {n_columns}",
        lambda: KDEDetector(candidates=widths, scaling=None).fit(X).lscv_criterion_,
        # `imse` is the criterion that bw="cv_ls" minimises.
        {"statsmodels": lambda: np.ravel([peer.imse(np.full(n_columns, h)) for h in widths])},
        lambda ours, theirs: np.testing.assert_allclose(ours, theirs, rtol=1e-8),
        at_least=50,
    )
