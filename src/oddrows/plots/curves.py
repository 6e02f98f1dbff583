"""The densities that detectors fit, for one column and in the user's units."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from oddrows.arrays import Floats
from oddrows.plots.style import BLUE, GREEN, INK, ORANGE, PINK, SKY
from oddrows.preprocess.columns import Column, Kind

# Not blue or red, which mark ordinary and flagged rows.
_COMPONENT_COLOURS = (GREEN, PINK, ORANGE, SKY, INK)


class Curve(NamedTuple):
    label: str
    density: Floats
    colour: str = BLUE


def fitted_curves(method: str, detector: Any, j: int, grid: Floats) -> list[Curve]:
    """The curves for scored column j; none if the method fits no density to it."""
    column = detector.columns_[j]
    if method == "gamma":
        shape, scale = detector.shape_[j], detector.scale_[j]
        return [Curve(f"gamma (shape {shape:.3g}, scale {scale:.3g})", _gamma(grid, shape, scale))]
    if method == "noisy-normal":
        return signal_and_noise(detector, j, -1, grid)
    if method == "mixture":
        sds = np.sqrt(detector.covariances_[:, j, j])
        parts = zip(detector.weights_, detector.means_[:, j], sds, strict=True)
        curves = [
            Curve(component_label(k, weight), weight * _normal(grid, mean, sd), component_colour(k))
            for k, (weight, mean, sd) in enumerate(parts)
        ]
        whole = Curve("mixture", np.sum([curve.density for curve in curves], axis=0))
        return [whole, *curves] if len(curves) > 1 else [whole]
    if method == "kde" and len(detector.columns_) == 1 and not column.is_categorical:
        unit = detector._features.scaler.scale[0]
        return [Curve("kernel density", np.exp(-detector.score_encoded(grid[:, None])) / unit)]
    return []


def signal_and_noise(detector: Any, j: int, iteration: int, grid: Floats) -> list[Curve]:
    """A `NoisyNormalDetector`'s components after an iteration, the eventual signal first."""
    weights, means, sds = (part[iteration] for part in detector.history_[j])
    curves = []
    for k in sorted(np.flatnonzero(weights), key=lambda k: k != detector.signal_[j]):
        role, colour = ("signal", BLUE) if k == detector.signal_[j] else ("noise", ORANGE)
        label = f"{role} ({weights[k]:.0%}, {_place(detector.columns_[j], means[k], sds[k])})"
        curves.append(Curve(label, weights[k] * _normal(grid, means[k], sds[k]), colour))
    return curves


def component_label(k: int, weight: float) -> str:
    return f"cluster {k} ({weight:.0%})"


def component_colour(k: int) -> str:
    return _COMPONENT_COLOURS[k % len(_COMPONENT_COLOURS)]


def _place(column: Column, mean: float, sd: float) -> str:
    if column.kind == Kind.DATE:
        return f"{column.format(np.floor(mean))} ± {sd:.3g} days"
    places = 1 - math.floor(math.log10(sd))
    return f"{column.format(round(mean, places))} ± {column.format(round(sd, places))}"


def _normal(grid: Floats, mean: float, sd: float) -> Floats:
    with np.errstate(over="ignore"):
        return np.exp(-np.square((grid - mean) / sd) / 2) / (sd * math.sqrt(2 * math.pi))


def _gamma(grid: Floats, shape: float, scale: float) -> Floats:
    ratios = np.where(grid > 0, grid / scale, np.nan)
    return np.exp((shape - 1) * np.log(ratios) - ratios - math.lgamma(shape)) / scale
