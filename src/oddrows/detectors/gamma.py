"""The gamma detector, for columns that are positive and skewed."""

import math
from dataclasses import dataclass
from typing import ClassVar, get_args

import numpy as np

from oddrows.arrays import Floats, Ints
from oddrows.detectors.bases.summed import AUTOMATIC_TAIL, SummedDetector
from oddrows.detectors.core.parameters import Accepted
from oddrows.detectors.core.pictures import Curve, Pictures
from oddrows.detectors.core.thresholds import tail_threshold
from oddrows.errors import InputError
from oddrows.explain.evidence import Evidence
from oddrows.methods.batch_invariant import sum_down
from oddrows.methods.blockwise.blocks import Blocks, draw_sample
from oddrows.methods.blockwise.fences import far_fences
from oddrows.methods.gamma import Estimate, Gammas
from oddrows.preprocess.columns import Kind
from oddrows.preprocess.rows import Rows
from oddrows.schema import Saved

# Fences are 30 times as far out as the 95% point, which a gamma's own values seldom are.
_FENCES = (0.05, 30)
# They are looked for only if some value is so many times the mean.
_FAR_OVER_MEAN = 10


@dataclass(eq=False, repr=False)
class GammaDetector(SummedDetector):
    """A gamma distribution for each column, with its origin at 0.

    With shape k and scale s, a cell scores `x/s - (k-1) ln(x/s)`, and a row the sum of its cells.
    A zero counts as half the smallest positive training value. From Ide, *Introduction to Anomaly
    Detection with Machine Learning*, chapter 3. It suits one hump, and sees no relation between
    columns.

    Parameters
    ----------
    estimate
        "moments" (`k = mean^2/var`, `s = var/mean`) or "mle" (maximum likelihood).

    Attributes
    ----------
    shape_, scale_ : arrays of shape (n_columns,)
        Scales are in the user's units.

    Examples
    --------
    >>> detector = GammaDetector().fit([[1], [2], [3], [6]])
    >>> detector.shape_.round(2), detector.scale_.round(2)
    (array([2.57]), array([1.17]))
    >>> detector.predict([[3], [40]])
    array([ 1, -1])
    """

    estimate: Estimate = "moments"

    _accepted: ClassVar[Accepted] = {"estimate": get_args(Estimate)}
    saved: ClassVar[Saved] = {"_gammas": Gammas}
    kinds: ClassVar[tuple[Kind, ...]] = (Kind.NUMBER,)

    @property
    def shape_(self) -> Floats:
        return self._gammas.shape

    @property
    def scale_(self) -> Floats:
        return self._gammas.scale

    def _check_training_values(self, values: Floats, positions: Ints) -> None:
        if (values < 0).any():
            row, j = np.argwhere(values < 0)[0]
            column = self.columns_[j]
            raise InputError(
                f"Row {positions[row]} (from 0) has the negative value {values[row, j]:g} in "
                f"column {column.name!r}, and a gamma fit takes none. Ignore that column, or use "
                "another method."
            )

    def _fit_blocks(self, data: Blocks) -> None:
        self._gammas, largest = Gammas.fit(data, self.estimate)
        if (largest / _FAR_OVER_MEAN > self.shape_ * self.scale_).any():
            fences = far_fences(draw_sample(data, self.random_state), *_FENCES)
            if (trimmed := self._within(fences, data)) is not data:
                self._gammas, _ = Gammas.fit(trimmed, self.estimate)

    def _score_block(self, block: Floats) -> Floats:
        return sum_down(self._gammas.cell_scores(block))

    def _automatic_threshold(self, scores: Floats) -> float:
        from scipy.special import chdtri

        width = len(self.columns_)
        margin = (chdtri(width, AUTOMATIC_TAIL) - width) / 2
        return max(tail_threshold(scores), self._gammas.expected_scores().sum() + margin)

    def _evidence(self, rows: Rows, new: bool) -> Evidence:
        means = self.shape_ * self.scale_
        at_means = self._gammas.cell_scores(means[:, None])
        excess = self._gammas.cell_scores(rows.observed.T) - at_means
        return self._compare(rows, new, excess.T.clip(min=0)).with_expected(means)

    def _curves(self, j: int) -> list[Curve]:
        shape, scale = self.shape_[j], self.scale_[j]

        def density(x: Floats) -> Floats:
            ratios = np.where(x > 0, x / scale, np.nan)
            return np.exp((shape - 1) * np.log(ratios) - ratios - math.lgamma(shape)) / scale

        return [Curve(f"gamma (shape {shape:.3g}, scale {scale:.3g})", density)]

    pictures = Pictures(curves=_curves)
