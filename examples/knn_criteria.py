"""Twenty points around the origin and one at (0.5, 2): both neighbour criteria single it out."""

from pathlib import Path

import numpy as np

from oddrows import KNNDetector, plots

rng = np.random.default_rng(0)
points = np.vstack([rng.normal(0, 0.5, (20, 2)), [0.5, 2]])

by_distance = KNNDetector(n_neighbors=4, contamination=0.05, scaling=None).fit(points)
by_count = KNNDetector(criterion="count", radius=1, contamination=0.05, scaling=None).fit(points)

distances, counts = by_distance.outlier_scores_, abs(by_count.outlier_scores_)
print(
    f"Distance to the 4th neighbour: {distances[-1]:.2f}, others {distances[:-1].max():.2f} at most"
)
print(f"Points within radius 1: {counts[-1]:.0f}, others {counts[:-1].min():.0f} at least")
print("Flagged by distance:", np.flatnonzero(by_distance.is_outlier_).tolist())
print("Flagged by count:   ", np.flatnonzero(by_count.is_outlier_).tolist())

Path("output").mkdir(exist_ok=True)
plots.save_plot(by_distance, "output/knn_distance.png", points)
plots.save_plot(by_count, "output/knn_count.png", points)
