"""A gamma fit to the weights of 200 people, with the top 1% flagged."""

from pathlib import Path

import numpy as np
import polars as pl

from oddrows import GammaDetector, plots

weights = pl.read_csv(Path(__file__).with_name("davis.csv"), columns=["weight"])

detector = GammaDetector(contamination=0.01).fit(weights)
likeliest = GammaDetector(estimate="mle").fit(weights)

print(f"By moments:    shape {detector.shape_[0]:.2f}, scale {detector.scale_[0]:.2f}")
print(f"By likelihood: shape {likeliest.shape_[0]:.2f}, scale {likeliest.scale_[0]:.2f}")
print("Flagged rows:", np.flatnonzero(detector.is_outlier_).tolist())
print("Highest score: row", detector.outlier_scores_.argmax())

Path("output").mkdir(exist_ok=True)
plots.save_plot(detector, "output/gamma_davis.png", weights)
