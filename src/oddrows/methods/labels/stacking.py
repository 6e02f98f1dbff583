"""Combining the base classifiers, with weights that are fitted together with the noise rate.

Arrays are over each row's K candidate classes, of which the first is its label.
"""

import numpy as np
from scipy.special import softmax

from oddrows.arrays import Floats
from oddrows.methods.batch_invariant import sum_down

N_BASE_CLASSIFIERS = 3

_LEAST_PROBA, _MANY_CLASSES = np.array([5e-3, 1e-3, 1e-3]), 30
# The prior: base classifiers weigh about the same, and little noise is likelier than much.
_PRIOR_COEF = 0.8
_COEF_PENALTY = 3.0
_NOISE_PENALTY = 3.0


def base_log_proba(class_sums: Floats, log_densities: Floats, n_classes: int) -> Floats:
    """3 x K x n: by the forest, and by the densities with own and pooled covariances."""
    densities = np.exp(log_densities - log_densities.max(axis=1, keepdims=True))
    shares = np.ascontiguousarray(np.concatenate([class_sums[None], densities]))
    totals = np.array([sum_down(each) for each in shares])
    shares /= np.maximum(totals[:, None], np.finfo(float).tiny)
    shares += _least_proba(n_classes)[:, None, None]
    return np.log(shares, out=shares)


def _least_proba(n_classes: int) -> Floats:
    """No base classifier may rule a class out. Many classes share this allowance more thinly."""
    return _LEAST_PROBA * min(1, _MANY_CLASSES / n_classes)


def fit_coef(
    log_proba: Floats, n_classes: int, bounds: tuple[float, float], flip_rates: Floats
) -> tuple[Floats, float, float]:
    """The base classifiers' likeliest weights, and the likeliest noise rate within `bounds`.

    Also their loss: minus the log of the likelihood and of the prior.
    """
    from scipy.optimize import minimize

    # One more candidate stands for all the other classes, each at the least probability.
    _, n_candidates, n_rows = log_proba.shape
    floors = np.repeat(np.log(_least_proba(n_classes))[:, None, None], n_rows, axis=2)
    flat = np.hstack([log_proba, floors]).reshape(N_BASE_CLASSIFIERS, -1)
    offsets = np.log(np.append(np.ones(n_candidates), n_classes - n_candidates + 1e-300))[:, None]
    flip_rates = np.pad(flip_rates, [(0, 1), (0, 0)])
    prior, n_others = np.full(N_BASE_CLASSIFIERS, _PRIOR_COEF), n_classes - 1

    def loss(guess: Floats) -> tuple[float, Floats]:
        # On a log scale the noise is as well conditioned as the weights.
        coef, noise = guess[:-1], np.exp(guess[-1])
        proba = softmax((coef @ flat).reshape(-1, n_rows) + offsets, axis=0)
        joint = proba * (noise / n_others + flip_rates)
        joint[0] = proba[0] * (1 - noise)
        likelihood = joint.sum(axis=0)
        by_coef = 2 * _COEF_PENALTY * (coef - prior) - flat @ (joint / likelihood - proba).ravel()
        by_noise = _NOISE_PENALTY - (((1 - proba[0]) / n_others - proba[0]) / likelihood).sum()
        penalty = _COEF_PENALTY * ((coef - prior) ** 2).sum() + _NOISE_PENALTY * noise
        slopes = np.append(by_coef, noise * by_noise)
        return (penalty - np.log(likelihood).sum()) / n_rows, slopes / n_rows

    limits = [(0.01, 5)] * N_BASE_CLASSIFIERS + [np.log(bounds)]
    start = np.append(prior, np.log(np.clip(0.05, *bounds)))
    best = minimize(loss, start, jac=True, bounds=limits, tol=1e-7)
    return best.x[:-1], float(np.exp(best.x[-1])), best.fun * n_rows
