"""Breiman's outlier measure on iris, from the best of 20 small random forests."""

from pathlib import Path

import numpy as np
import polars as pl
from sklearn.ensemble import RandomForestClassifier

from oddrows import ProximityDetector, plots

flowers = pl.read_csv(Path(__file__).with_name("iris.csv"))
species = flowers.drop_in_place("species")

forest = RandomForestClassifier(n_estimators=10, max_depth=5)
detector = ProximityDetector(forest, n_forests=20, threshold=10).fit(flowers, species)

print(f"Best out-of-bag accuracy of 20 forests: {detector.forest_.oob_score_:.3f}")
print(f"Breiman's rule, a score over 10, flags {detector.is_outlier_.sum()} rows. The worst:")
worst = np.argsort(-detector.outlier_scores_, kind="stable")[:5]
for row, reason in zip(worst, detector.reasons(flowers[worst], species[worst]), strict=True):
    print(f"Row {row} scores {detector.outlier_scores_[row]:.1f}: {reason}")

Path("output").mkdir(exist_ok=True)
plots.save_plot(detector, "output/iris_forest.png", flowers, species)
