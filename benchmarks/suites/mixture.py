"""EM for Gaussian mixtures beside scikit-learn, and the gamma fit beside SciPy."""

import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy import stats
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import BayesianGaussianMixture, GaussianMixture

from benchmarks.harness import Result, adbench_table, race
from oddrows import GammaDetector, MixtureDetector, NoisyNormalDetector, OddrowsWarning


def run(data: Path) -> Iterator[Result]:
    rng = np.random.default_rng(0)
    cover = adbench_table(data, "cover")
    with warnings.catch_warnings():
        for capped in (ConvergenceWarning, OddrowsWarning):
            warnings.simplefilter("ignore", capped)
        yield fixed_steps("cover", cover, n_components=8, n_iter=20, at_least=10)
        wide = rng.standard_normal((20_000, 300)) + rng.integers(0, 2, (20_000, 1))
        yield fixed_steps("two clusters", wide, n_components=2, n_iter=5, at_least=1)
        yield variational(cover[:20_000])
    yield noisy_normal(rng)
    yield gamma(rng)


def fixed_steps(
    name: str, X: np.ndarray, n_components: int, n_iter: int, at_least: float
) -> Result:
    """Fit from the same random rows with no trimming, then score every row."""
    means = X[np.random.default_rng(0).choice(len(X), n_components, replace=False)]
    identities = np.tile(np.eye(X.shape[1]), (n_components, 1, 1))
    shared = {
        "n_components": n_components,
        "max_iter": n_iter,
        "tol": 0,
        "weights_init": np.full(n_components, 1 / n_components),
        "means_init": means,
    }
    ours = MixtureDetector("em", trim=0, scaling=None, covariances_init=identities, **shared)
    theirs = GaussianMixture(init_params="random_from_data", precisions_init=identities, **shared)
    return race(
        f"Mixture, {n_components} components, {n_iter} iterations: {name}, {_size(X)}",
        lambda: ours.fit(X).outlier_scores_,
        {"scikit-learn": lambda: -theirs.fit(X).score_samples(X)},
        lambda a, b: np.testing.assert_allclose(a, b, rtol=1e-3, atol=1e-2),
        at_least,
    )


def variational(X: np.ndarray) -> Result:
    """Each runs to its own stopping rule from its own start, so only the fits' quality compares."""
    theirs = BayesianGaussianMixture(n_components=10, random_state=0)
    return race(
        f"Variational mixture from 10 components: cover, {_size(X)}",
        lambda: MixtureDetector(scaling=None).fit(X).outlier_scores_,
        {"scikit-learn": lambda: -theirs.fit(X).score_samples(X)},
        lambda a, b: np.testing.assert_array_less(np.median(a), np.median(b) + 1),
        at_least=1,
    )


def noisy_normal(rng: np.random.Generator) -> Result:
    X = np.append(rng.normal(3, 0.5, 600_000), rng.normal(0, 3, 400_000))[:, None]
    theirs = GaussianMixture(2, tol=1e-8, max_iter=1000, random_state=0)
    return race(
        f"Noisy normal: {_size(X)}",
        lambda: NoisyNormalDetector().fit(X).means_,
        {"scikit-learn": lambda: theirs.fit(X).means_},
        lambda a, b: np.testing.assert_allclose(np.sort(a, None), np.sort(b, None), atol=1e-2),
        at_least=2,
    )


def gamma(rng: np.random.Generator) -> Result:
    X = rng.gamma(3, 2, (1_000_000, 10))

    def with_scipy() -> np.ndarray:
        return -sum(stats.gamma.logpdf(x, *stats.gamma.fit(x, floc=0)) for x in X.T)

    return race(
        f"Gamma by maximum likelihood: {_size(X)}",
        lambda: GammaDetector("mle").fit(X).outlier_scores_,
        {"SciPy": with_scipy},
        lambda a, b: np.testing.assert_allclose(a - a.mean(), b - b.mean(), atol=1e-6),
        at_least=2,
    )


def _size(X: np.ndarray) -> str:
    return f"{X.shape[0]:,} x {X.shape[1]:,}"
