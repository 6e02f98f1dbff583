"""The SVDD dual, handed whole to a general optimiser."""

import numpy as np
from scipy.optimize import minimize
from scipy.spatial.distance import cdist


def squared_distances_to_centre(X, nu, gamma=None):
    """`|phi(x) - b|^2` for each row; the kernel is linear if `gamma` is None."""
    gram = X @ X.T if gamma is None else np.exp(-gamma * cdist(X, X, "sqeuclidean"))
    n_rows, own = len(X), gram.diagonal()
    weights = minimize(
        lambda w: (w @ gram @ w - w @ own, 2 * gram @ w - own),
        np.full(n_rows, 1 / n_rows),
        jac=True,
        method="SLSQP",
        bounds=[(0, 1 / (nu * n_rows))] * n_rows,
        constraints={"type": "eq", "fun": lambda w: w.sum() - 1, "jac": np.ones_like},
        options={"ftol": 1e-14, "maxiter": 1000},
    ).x
    return own - 2 * gram @ weights + weights @ gram @ weights
