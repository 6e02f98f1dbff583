"""How far each cell is from what the row's forest neighbours, and its other cells, expect of it."""

from __future__ import annotations

from typing import Annotated, NamedTuple

import numpy as np

from oddrows.arrays import Bools, Floats, Ints
from oddrows.kernels.forest.label_evidence import local_means
from oddrows.kernels.pool import map_blocks, one_blas_thread
from oddrows.methods.background import typical_values
from oddrows.methods.forest.neighbourhoods import ForestNeighbours
from oddrows.methods.scaling import Scaler
from oddrows.schema import Range, Shape

# Distances are in steps: a column's median non-zero distance from its median.
_FARTHEST = 5.0
_CLIPPING_RADIUS = 2.5
_LEAST_SPREAD = 0.02
_UNSEEN_RESIDUAL = 3.0
# The class's typical row counts as much as one tree's neighbours.
_CLASS_WEIGHT = 1.0
_MOST_REGRESSED_COLUMNS = 128
_RIDGE = 0.02
# One wild cell may move what is expected of the others only so far, in mean residuals.
_LARGEST_PREDICTOR = 5.0


def step_scaler(values: Floats, categorical: Bools, n_jobs: int | None) -> Scaler:
    """Measures each column in steps, so that a rare but ordinary non-zero value is 1 away."""
    scaler = Scaler(np.zeros(len(categorical)), np.ones(len(categorical)))

    def measure(start: int, stop: int) -> None:
        for j in start + np.flatnonzero(~categorical[start:stop]):
            ordered = np.sort(values[:, j])
            scaler.centre[j] = median = ordered[len(ordered) // 2]
            halves = np.sort(np.abs(ordered[ordered != median] / 2 - median / 2))
            if len(halves):
                scaler.scale[j] = 2 * halves[(len(halves) - 1) // 2].clip(1e-300, 1e300)

    map_blocks(measure, len(categorical), 1 + 50_000 // len(values), n_jobs, "Scaling")
    return scaler


class LocalMeans(NamedTuple):
    """Rows, in steps, beside their neighbours."""

    cells: Floats
    #: As `local_means` gives them.
    means: Floats
    #: The neighbours' total weight.
    weights: Floats
    categorical: Bools
    missing: Bools | None

    @classmethod
    def of(
        cls,
        cells: Floats,
        known: Floats,
        found: ForestNeighbours,
        categorical: Bools,
        missing: Bools | None,
    ) -> LocalMeans:
        means = np.empty_like(cells)
        local_means(cells, known, found.rows, found.weights, categorical, _CLIPPING_RADIUS, means)
        return cls(cells, means, found.weights.sum(axis=1, keepdims=True), categorical, missing)

    def residuals(self, typical: Floats) -> Floats:
        """Each cell less its local mean; for a category, the share of neighbours that differ."""
        typical = np.where(self.categorical, typical == self.cells, typical)
        means = self.means + (typical - self.means) * (
            _CLASS_WEIGHT / (self.weights + _CLASS_WEIGHT)
        )
        residuals = self.cells - means
        if self.categorical.any():
            differing = np.where(self.cells < 0, _UNSEEN_RESIDUAL, 1 - means)
            residuals = np.where(self.categorical, differing, residuals)
        return residuals if self.missing is None else np.where(self.missing, 0, residuals)


class ResidualModel(NamedTuple):
    #: Classes x M: each class's median, or commonest category.
    typical: Annotated[Floats, Shape("classes", "columns")]
    #: Each column's mean absolute residual.
    spreads: Annotated[Floats, Shape("columns"), Range(above=0)]
    #: M x M: how each residual follows the others, in spreads. None in a very wide table.
    slopes: Annotated[Floats | None, Shape("columns", "columns")]
    #: Classes x M: the deviation that scores 1.
    scales: Annotated[Floats, Shape("classes", "columns"), Range(above=0)]

    @classmethod
    def fit(cls, around: LocalMeans, classes: Ints, n_classes: int) -> ResidualModel:
        members = {c: classes == c for c in np.unique(classes)}
        typical = np.zeros((n_classes, len(around.categorical)))
        for c, rows in members.items():
            typical[c] = typical_values(around.cells[None, rows], around.categorical)[0]
        residuals = around.residuals(typical[classes])
        present = np.ones(residuals.shape) if around.missing is None else ~around.missing

        def mean_size(values: Floats, rows: Bools | slice = slice(None)) -> Floats:
            sizes = np.minimum(np.abs(values[rows]), _FARTHEST)
            return sizes.sum(axis=0) / np.maximum(present[rows].sum(axis=0), 1)

        spreads = mean_size(residuals) + _LEAST_SPREAD
        by_class = np.tile(spreads, (n_classes, 1))
        for c, rows in members.items():
            # The median has no cap, so a small class far from its neighbours is allowed for.
            by_class[c] = np.maximum(
                mean_size(residuals, rows), np.median(np.abs(residuals[rows]), axis=0)
            )
        model = cls(typical, spreads, _slopes(residuals, spreads, around.categorical), by_class)
        unexplained = mean_size(model._deviations(residuals)) + _LEAST_SPREAD
        return model._replace(scales=(by_class + spreads / 2 + 0.25) * unexplained / spreads)

    def judge(self, around: LocalMeans, classes: Ints) -> tuple[Floats, Floats]:
        """Each cell's score, and each numeric cell's expected value in steps."""
        deviations = self._deviations(around.residuals(self.typical[classes]))
        scores = np.abs(deviations) / self.scales[classes]
        if around.missing is not None:
            scores[around.missing] = 0
        return scores, around.cells - deviations

    def _deviations(self, residuals: Floats) -> Floats:
        if self.slopes is None:
            return residuals
        predictors = (residuals / self.spreads).clip(-_LARGEST_PREDICTOR, _LARGEST_PREDICTOR)
        return residuals - self.spreads * np.einsum("ij,jk->ik", predictors, self.slopes)


def _slopes(residuals: Floats, spreads: Floats, categorical: Bools) -> Floats | None:
    """A ridge regression of each numeric residual on the others, over the best 90% of rows."""
    n_rows, width = residuals.shape
    if width > _MOST_REGRESSED_COLUMNS:
        return None
    worst = (np.abs(residuals) / (spreads + 0.2)).max(axis=1)
    sound = (residuals[worst <= np.quantile(worst, 0.9)] / spreads).clip(-1e3, 1e3) * ~categorical
    with one_blas_thread():
        covariance = sound.T @ sound / len(sound)
        ridge = _RIDGE * (1 + 25 * width / n_rows) * (1 + np.diag(covariance))
        precision = np.linalg.inv(covariance + np.diag(ridge))
    return np.eye(width) - precision / np.diag(precision)
