"""Mixture densities and EM steps, one row and one component at a time."""

import numpy as np
from scipy.special import logsumexp, softmax
from scipy.stats import multivariate_normal


def conditional(row, mean, covariance):
    """The row with its gaps filled, and the covariance of what was filled in."""
    lost = np.isnan(row)
    slopes = covariance[:, ~lost] @ np.linalg.inv(covariance[~lost][:, ~lost])
    return mean + slopes @ (row - mean)[~lost], covariance - slopes @ covariance[~lost]


def log_terms(row, weights, means, covariances):
    seen = ~np.isnan(row)
    return [
        np.log(weight) + multivariate_normal(mean[seen], cov[seen][:, seen]).logpdf(row[seen])
        for weight, mean, cov in zip(weights, means, covariances, strict=True)
    ]


def score(row, weights, means, covariances):
    """-ln p of the present cells, plus the expected entropy of the missing ones."""
    terms, lost = log_terms(row, weights, means, covariances), np.isnan(row)
    doubts = [conditional(row, *part)[1] for part in zip(means, covariances, strict=True)]
    entropies = [np.linalg.slogdet(2 * np.pi * np.e * d[lost][:, lost])[1] / 2 for d in doubts]
    return -logsumexp(terms) + softmax(terms) @ entropies


def em_step(X, weights, means, covariances):
    memberships = np.array([softmax(log_terms(row, weights, means, covariances)) for row in X])
    new_means, new_covariances = [], []
    for shares, mean, covariance in zip(memberships.T, means, covariances, strict=True):
        filled, doubts = zip(*(conditional(row, mean, covariance) for row in X), strict=True)
        new_means.append(np.average(filled, axis=0, weights=shares))
        spread = np.cov(filled, rowvar=False, aweights=shares, ddof=0)
        new_covariances.append(spread + np.average(doubts, axis=0, weights=shares))
    return memberships.mean(axis=0), np.array(new_means), np.array(new_covariances)
