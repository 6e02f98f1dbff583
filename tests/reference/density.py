"""Kernel density and its cross-validation criterion, straight from their definitions."""

import numpy as np
from scipy.special import logsumexp


def log_kernels(rows, training, bandwidth):
    """`ln N(row | training row, H)` for every pair."""
    covariance = _as_matrix(bandwidth, training)
    gaps = rows[:, None] - training[None]
    squares = np.einsum("nmi,ij,nmj->nm", gaps, np.linalg.inv(covariance), gaps)
    return -(squares + np.linalg.slogdet(2 * np.pi * covariance)[1]) / 2


def fresh_scores(rows, training, bandwidth):
    return np.log(len(training)) - logsumexp(log_kernels(rows, training, bandwidth), axis=1)


def training_scores(training, bandwidth):
    logs = log_kernels(training, training, bandwidth)
    np.fill_diagonal(logs, -np.inf)
    return np.log(len(training) - 1) - logsumexp(logs, axis=1)


def lscv_criterion(training, bandwidth):
    doubled = np.exp(log_kernels(training, training, 2 * _as_matrix(bandwidth, training)))
    return doubled.mean() - 2 * np.exp(-training_scores(training, bandwidth)).mean()


def _as_matrix(bandwidth, training):
    is_number = np.ndim(bandwidth) == 0
    return bandwidth**2 * np.eye(training.shape[1]) if is_number else np.asarray(bandwidth)
