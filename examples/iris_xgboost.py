"""Breiman's outlier measure on iris, from the leaves of XGBoost's trees."""

from pathlib import Path

import numpy as np
import polars as pl
from xgboost import XGBClassifier

from oddrows import ProximityDetector, forest_leaves, outlier_measure, plots

flowers = pl.read_csv(Path(__file__).with_name("iris.csv"))
species = flowers.drop_in_place("species")

booster = XGBClassifier(n_estimators=10, max_depth=5)
detector = ProximityDetector(booster, contamination=0.03).fit(flowers, species)

# The same scores in two steps, as for a model that you have fitted yourself.
leaves = forest_leaves(detector.forest_, flowers.to_numpy())
scores = outlier_measure(leaves, species)

print(f"{leaves.shape[1]} trees: one for each species in each round")
for row in np.argsort(-scores, kind="stable")[:5].tolist():
    print(f"Row {row} ({species[row]}) scores {scores[row]:.1f}")

Path("output").mkdir(exist_ok=True)
plots.save_plot(detector, "output/iris_xgboost.png", flowers, species)
