"""For each method: our parameters, and the scikit-learn or SciPy code that does the same job."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import stats
from sklearn.ensemble import IsolationForest, RandomForestClassifier
from sklearn.mixture import BayesianGaussianMixture, GaussianMixture
from sklearn.model_selection import cross_val_predict
from sklearn.neighbors import KernelDensity, LocalOutlierFactor, NearestNeighbors
from sklearn.svm import OneClassSVM

from oddrows.detectors.core.registry import detector_class


class Contest(NamedTuple):
    method: str
    parameters: dict[str, Any]
    peer_name: str
    #: From rows and labels to scores, higher for more outlying rows.
    peer: Callable[[np.ndarray, np.ndarray], np.ndarray]
    #: The least rank correlation with the peer; None where the two compute different scores.
    agreement: float | None
    #: Whether time grows in step with the rows.
    linear: bool = True

    def detector(self) -> Any:
        return detector_class(self.method)(**self.parameters)

    @property
    def uses_labels(self) -> bool:
        return detector_class(self.method).uses_labels

    def check(self, ours: np.ndarray, theirs: np.ndarray) -> str:
        """How well the two rankings agree. Raises if they should and do not."""
        correlation = stats.spearmanr(ours, theirs).statistic
        if self.agreement is not None and correlation < self.agreement:
            raise AssertionError(f"{self.method} and {self.peer_name} differ: {correlation:.4f}")
        return f"rank correlation {correlation:.3f}"


def _standard(X: np.ndarray) -> np.ndarray:
    return (X - X.mean(axis=0)) / X.std(axis=0)


def _isolation(X: np.ndarray, _: np.ndarray) -> np.ndarray:
    return -IsolationForest(n_jobs=-1, random_state=0).fit(X).score_samples(X)


def _gamma(X: np.ndarray, _: np.ndarray) -> np.ndarray:
    return -sum(stats.gamma.logpdf(x, *stats.gamma.fit(x, floc=0)) for x in X.T)


def _noisy_normal(X: np.ndarray, _: np.ndarray) -> np.ndarray:
    scores = np.zeros(len(X))
    for x in _standard(X).T:
        mixture = GaussianMixture(2, random_state=0).fit(x[:, None])
        means, sds = mixture.means_.ravel(), np.sqrt(mixture.covariances_.ravel())
        signal = np.argmax(mixture.weights_ / sds)
        scores += ((x - means[signal]) / sds[signal]) ** 2
    return scores


def _knn(X: np.ndarray, _: np.ndarray) -> np.ndarray:
    return NearestNeighbors(n_neighbors=20, n_jobs=-1).fit(_standard(X)).kneighbors()[0][:, -1]


def _lof(X: np.ndarray, _: np.ndarray) -> np.ndarray:
    return -LocalOutlierFactor(20, n_jobs=-1).fit(_standard(X)).negative_outlier_factor_


def _kde(X: np.ndarray, _: np.ndarray) -> np.ndarray:
    return -KernelDensity(bandwidth=1.0).fit(_standard(X)).score_samples(_standard(X))


def _mixture(X: np.ndarray, _: np.ndarray) -> np.ndarray:
    return -BayesianGaussianMixture(n_components=10, random_state=0).fit(X).score_samples(X)


def _svdd(X: np.ndarray, _: np.ndarray) -> np.ndarray:
    return -OneClassSVM(nu=0.05, gamma="auto").fit(_standard(X)).score_samples(_standard(X))


def _label(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The part of cleanlab's recipe that takes the time."""
    forest = RandomForestClassifier(n_jobs=-1, random_state=0)
    return 1 - cross_val_predict(forest, X, y, method="predict_proba")[np.arange(len(y)), y]


def contests(n_columns: int) -> list[Contest]:
    standard = {"scaling": "standard"}
    nearest = standard | {"n_neighbors": 20}
    ball = standard | {"nu": 0.05, "gamma": 1 / n_columns, "tol": 1e-3}
    return [
        Contest("auto", {}, "IsolationForest", _isolation, None),
        Contest("gamma", {"estimate": "mle"}, "SciPy", _gamma, 0.9999),
        # Both stop at scikit-learn's default tolerance.
        Contest("noisy-normal", {"tol": 1e-3}, "GaussianMixture", _noisy_normal, None),
        Contest("mixture", {}, "BayesianGaussianMixture", _mixture, None),
        Contest("knn", nearest, "NearestNeighbors", _knn, 0.999, linear=False),
        # With ties and copies our LOF follows its own rule, and our KDE leaves each row out.
        Contest("lof", nearest, "LocalOutlierFactor", _lof, None, linear=False),
        Contest("kde", standard | {"bandwidth": 1.0}, "KernelDensity", _kde, None, linear=False),
        Contest("svdd", ball, "OneClassSVM", _svdd, None, linear=False),
        Contest("label", {}, "5-fold random forest", _label, None),
    ]
