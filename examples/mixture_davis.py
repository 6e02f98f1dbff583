"""Variational Bayes prunes ten components to two, with the swapped row still among the data."""

from pathlib import Path

import polars as pl

from oddrows import MixtureDetector, plots

people = pl.read_csv(Path(__file__).with_name("davis.csv"), columns=["weight", "height"])

detector = MixtureDetector(n_components=10, min_weight=0.1).fit(people)

print(detector.n_components_, "clusters remain:")
for share, (weight, height) in zip(detector.weights_, detector.means_, strict=True):
    print(f"  {share:.0%} of the rows, around {weight:.0f} kg and {height:.0f} cm")
scores = detector.outlier_scores_
second, first = scores.argsort()[-2:]
print(f"Row {first} scores {scores[first]:.0f}; the next is row {second}, at {scores[second]:.0f}")

Path("output").mkdir(exist_ok=True)
plots.save_plot(detector, "output/mixture_davis.png", people)
