"""The ball, in an RBF kernel's space, around 95% of 200 people's weights and heights."""

from pathlib import Path

import numpy as np
import polars as pl

from oddrows import SVDDDetector, plots

people = pl.read_csv(Path(__file__).with_name("davis.csv"), columns=["weight", "height"])

detector = SVDDDetector(nu=0.05, gamma=1 / people.width, scaling="standard").fit(people)

print(f"R^2 is {detector.radius_squared_:.4f}, with {len(detector.support_)} support vectors")
print("Outside the ball:", np.flatnonzero(detector.outlier_scores_ > 0).tolist())
print("Highest score: row", detector.outlier_scores_.argmax())

Path("output").mkdir(exist_ok=True)
plots.save_plot(detector, "output/svdd_davis.png", people)
