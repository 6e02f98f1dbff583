"""A tight and a loose cluster: plain distance suspects the loose one, and LOF finds p."""

from pathlib import Path

import numpy as np

from oddrows import KNNDetector, LOFDetector, plots

rng = np.random.default_rng(0)
tight, loose = rng.normal(0, 0.5, (20, 2)), rng.normal(6, 2, (20, 2))
points = np.vstack([tight, loose, [0.5, 2], [5, 5.3]])
names = np.array(["tight"] * 20 + ["loose"] * 20 + ["p", "q"])

by_distance = KNNDetector(n_neighbors=10, contamination=0.05, scaling=None).fit(points)
detector = LOFDetector(n_neighbors=10, contamination=0.05, scaling=None).fit(points)

print("Flagged by distance:", ", ".join(names[by_distance.is_outlier_]))
print("Flagged by LOF:     ", ", ".join(names[detector.is_outlier_]))
print("LOF of p {:.2f}, of q {:.2f}".format(*detector.outlier_scores_[-2:]))

Path("output").mkdir(exist_ok=True)
plots.save_plot(detector, "output/lof_two_clusters.png", points)
