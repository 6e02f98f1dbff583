"""Densities of standardised values, tabulated along asinh(z) so that long tails take few points."""

import math
from functools import cache, lru_cache

import numpy as np

from oddrows.arrays import Floats, Ints
from oddrows.kernels.asinh import asinh
from oddrows.kernels.cells.lookup import interpolate
from oddrows.methods.cells.records import by_model

_STEP = 0.1
_HALF = 100
N_POINTS = 2 * _HALF + 1
#: The values of z at which a table holds the log density.
POINTS = np.sinh(_STEP * np.arange(-_HALF, _HALF + 1))
_WIDTHS = _STEP * np.sqrt(1 + POINTS**2)
# Points nearer to 0 than this (z = 1.3) are the body, whose shape says nothing of the tail.
_BODY = 11
_DEGREES = np.array([0.4, 0.7, 1, 1.4, 2, 2.7, 3.5, 4.5, 6, 8, 12, 20])
_USUAL_DEGREES = 4.0
# A column may have several times its share of errors, which is as many times less likely.
_RATE_MULTIPLES = np.array([1, 4, 16])
_SCALES = 2.0 ** np.arange(-5, 1.1, 0.25)


def look_up(tables: Floats, columns: Ints | int, z: Floats) -> Floats:
    """The log density at `z`. Beyond the table it goes on as the same power of z."""
    places = asinh(z) * (1 / _STEP) + _HALF
    interpolate(tables.reshape(-1, N_POINTS), *by_model(columns, places))
    return places


def histogram(z: Floats) -> Ints:
    """How many values are nearest to each point."""
    places = (asinh(z) / _STEP + _HALF + 0.5).clip(0, N_POINTS - 1)
    return np.bincount(places.astype(np.intp), minlength=N_POINTS)


def fit_residuals(z: Floats, error_rate: float) -> Floats:
    """The log density of clean residuals: a normal body, and on each side Student's t tail.

    The tail's scale and degrees of freedom are averaged over their posterior, so a few rows give a
    cautious, heavy tail. Errors are allowed for, so that they do not pass for a heavy tail.
    """
    counts = histogram(z)
    densities, log_prior = _candidates()
    sides = []
    for tail in (counts[_HALF - _BODY :: -1], counts[_HALF + _BODY :]):
        observed = np.append(len(z) - tail.sum(), tail)
        used = np.flatnonzero(observed)
        likelihoods = np.einsum("b,brc->rc", 1.0 * observed[used], _log_shares(error_rate)[used])
        logs = likelihoods + log_prior - np.log(_RATE_MULTIPLES)[:, None]
        posterior = np.exp(logs - logs.max()).sum(axis=0)
        sides.append(np.einsum("i,ij->j", posterior / posterior.sum(), densities))
    tails = np.concatenate([sides[0][:0:-1], sides[1]])
    normal = np.exp(-(POINTS**2) / 2) / np.sqrt(2 * np.pi)
    is_body = np.abs(np.arange(N_POINTS) - _HALF) < _BODY
    return np.log(np.where(is_body, normal, np.maximum(tails, normal)))


def share_below(table: Floats, z: Floats) -> Floats:
    """The distribution function of one table."""
    shares = np.cumsum(np.exp(table) * _WIDTHS)
    return np.interp(z, POINTS, shares / shares[-1])


def fit_values(z: Floats) -> Floats:
    """A smoothed histogram of standardised values, with a Cauchy floor, as a log density."""
    width = max(1.0, 6 * len(z) ** -0.2)
    window = np.exp(-((np.arange(-12, 13) / width) ** 2) / 2)
    shares = np.convolve(histogram(z), window / window.sum(), "same") / (len(z) + 2)
    return np.log(shares / _WIDTHS + 2 / (len(z) + 2) / (np.pi * (1 + POINTS**2)))


@cache
def _candidates() -> tuple[Floats, Floats]:
    """Student's t densities from 0 outwards, for every scale and degree, with their log prior."""
    degrees, scales = (grid.reshape(-1, 1) for grid in np.meshgrid(_DEGREES, _SCALES))
    heights = np.array([[math.lgamma((d + 1) / 2) - math.lgamma(d / 2)] for d in degrees[:, 0]])
    shapes = -(degrees + 1) / 2 * np.log1p((POINTS[_HALF:] / scales) ** 2 / degrees)
    densities = np.exp(heights + shapes) / (scales * np.sqrt(np.pi * degrees))
    log_prior = -((np.log(degrees / _USUAL_DEGREES) / 0.8) ** 2 + np.log(scales) ** 2) / 2
    return densities, log_prior[:, 0]


@lru_cache(maxsize=4)
def _log_shares(error_rate: float) -> Floats:
    """Bins x error rates x candidates: the probability of the body, then of each tail point."""
    clean = (_candidates()[0] * _WIDTHS[_HALF:])[:, _BODY:]
    rates = np.minimum(error_rate * _RATE_MULTIPLES, 0.05)[:, None, None]
    # Errors are spread evenly along asinh(z), with 0.6 of them on the first four units of a side.
    wrong = 0.15 * rates * _STEP
    body = 1 - clean.sum(axis=-1, keepdims=True) - 0.6 * rates
    return np.log(np.concatenate([body, clean + wrong], axis=-1)).transpose(2, 0, 1).copy()
