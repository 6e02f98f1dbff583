"""The kernel density of 200 people's weights and heights, with a bandwidth of 4 kg and 4 cm."""

from pathlib import Path

import polars as pl

from oddrows import KDEDetector, plots

people = pl.read_csv(Path(__file__).with_name("davis.csv"), columns=["weight", "height"])

detector = KDEDetector(bandwidth=4, scaling=None).fit(people)
chosen = KDEDetector(scaling=None).fit(people)

for row in detector.outlier_scores_.argsort()[::-1][:3]:
    print(f"Row {row} scores {detector.outlier_scores_[row]:.1f}")
print(f"Cross-validation would choose a bandwidth of {chosen.bandwidth_:.2f}")

Path("output").mkdir(exist_ok=True)
plots.save_plot(detector, "output/kde_davis.png", people)
plots.bandwidth_criterion(chosen).figure.savefig("output/kde_bandwidth.png", dpi=150)
