"""A detector of your own: the largest z-score in a row, by the median and the MAD."""

from pathlib import Path
from typing import Annotated, ClassVar

import numpy as np
from numpy.typing import NDArray

import oddrows
from oddrows.schema import Shape

PerColumn = Annotated[NDArray[np.float64], Shape("columns")]


@oddrows.register("largest-z", title="the largest z-score")
class LargestZ(oddrows.Detector):
    kinds: ClassVar = ("number",)
    saved: ClassVar = {"median_": PerColumn, "mad_": PerColumn}

    def _fit(self, rows):
        self.median_ = np.median(rows.values, axis=0)
        self.mad_ = np.median(np.abs(rows.values - self.median_), axis=0).clip(min=1e-9)
        return self._score(rows, new=False)

    def _score(self, rows, new):
        return oddrows.Scored((np.abs(rows.values - self.median_) / self.mad_).max(axis=1))


scan = oddrows.scan(Path(__file__).with_name("davis.csv"), method="largest-z")
print(scan, scan.explain(11).reason, sep="\n")
Path("output").mkdir(exist_ok=True)
scan.plot("output/largest-z.png")
scan.to_html("output/largest-z.html")
oddrows.save(scan.detector, "output/largest-z.model")
print(oddrows.load("output/largest-z.model").outlier_score(scan.table)[11])
