"""The scaling of Breiman's outlier measure within each class."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from oddrows.arrays import Floats, Ints
from oddrows.methods.grouping import group_quantiles

# A MAD this small beside its median is rounding error.
_ROUNDING = 1e-12


class ClassScale(NamedTuple):
    """Each class's median and MAD of the raw scores. A class with no rows has a median of NaN."""

    medians: Floats
    mads: Floats

    @classmethod
    def fit(cls, raw: Floats, classes: Ints, mad_scale: float = 1.0) -> ClassScale:
        n_classes = classes.max() + 1
        medians = group_quantiles(raw, classes, n_classes, 0.5)[0]
        mads = group_quantiles(np.abs(raw - medians[classes]), classes, n_classes, 0.5)[0]
        return cls(medians, np.where(mads > _ROUNDING * medians, mad_scale * mads, 1.0))

    def apply(self, raw: Floats, classes: Ints) -> Floats:
        return (raw - self.medians[classes]) / self.mads[classes]
