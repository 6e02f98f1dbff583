"""A map of the rows, on which similar rows lie together."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from oddrows.arrays import Floats
from oddrows.methods.projection import classical_scaling, principal_components
from oddrows.plots.drawing.axis import set_axis
from oddrows.plots.drawing.frame import finish, prepare
from oddrows.plots.drawing.span import Span
from oddrows.plots.drawing.text import abridged
from oddrows.plots.points import Points
from oddrows.plots.source import Source, as_results
from oddrows.preprocess.features import FeatureMap

# A second column is named if it has this much of the leading column's part in a component.
_WORTH_NAMING = 0.4


def row_map(source: Source, X: Any = None, y: Any = None, *, ax: Axes | None = None) -> Axes:
    """Classical scaling of forest proximities or, with no forest, principal components."""
    results = as_results(source, X, y)
    points, ax = Points(results), prepare(ax)
    places, labels = _project(points) if len(points.rows) else (np.empty((0, 2)), ["", ""])
    x, y = places.T
    set_axis(ax, "x", Span.of(x, x[points.ordinary]), labels[0])
    set_axis(ax, "y", Span.of(y, y[points.ordinary]), labels[1])
    return finish(ax, results.headline, points.draw(ax, x, y), points.note)


def _project(points: Points) -> tuple[Floats, list[str]]:
    detector = points.results.detector
    if find_leaves := detector.pictures.leaves:
        leaves = find_leaves(detector, points.results.rows.take(points.rows))
        labels = [f"Forest proximity, dimension {axis}" for axis in (1, 2)]
        return classical_scaling(leaves, detector.n_jobs), labels
    values = points.values
    if (missing := np.isnan(values)).any():
        # A missing cell takes the column's middle value, which is a real code for a category.
        middle = np.sort(values, axis=0)[(~missing).sum(axis=0) // 2, np.arange(values.shape[1])]
        values = np.where(missing, np.nan_to_num(middle), values)
    features = FeatureMap.fit(values, detector.columns_, "robust", detector.n_jobs)
    places, directions = principal_components(features.apply(values))
    labels = []
    for axis, direction in enumerate(directions.T, start=1):
        parts = np.bincount(features.sources, direction**2)
        leading = [j for j in np.argsort(-parts)[:2] if parts[j] > _WORTH_NAMING * parts.max()]
        names = ", ".join(abridged(detector.columns_[j].name, 16) for j in leading)
        labels.append(f"Component {axis} ({names})" if names else f"Component {axis}")
    return places, labels
