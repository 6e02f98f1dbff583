"""The base of the detectors that put their columns on one scale."""

from dataclasses import dataclass
from typing import ClassVar, get_args

from oddrows.arrays import Floats
from oddrows.detectors.core.detector import Detector
from oddrows.detectors.core.parameters import Accepted
from oddrows.methods.scaling import Scaler, Scaling
from oddrows.preprocess.features import FeatureMap
from oddrows.preprocess.rows import Rows
from oddrows.schema import Saved, require


@dataclass(eq=False, repr=False, kw_only=True)
class ScaledDetector(Detector):
    """A detector that measures distance, and so must put its columns on one scale.

    Parameters
    ----------
    scaling
        "robust" (median and spread), "standard" (mean and population sd) or None.
    """

    scaling: Scaling = "robust"

    _accepted: ClassVar[Accepted] = {"scaling": get_args(Scaling)}
    saved: ClassVar[Saved] = {"_scaler": Scaler}

    def _fit_features(self, rows: Rows) -> Floats:
        """Learn `_features` from the training rows, and give their points."""
        self._features = FeatureMap.fit(rows.observed, self.columns_, self.scaling, self.n_jobs)
        self._scaler = self._features.scaler
        return self._features.apply(rows.values)

    def _corrects_bias(self) -> bool:
        """Scaling is itself fitted to the training rows. Without it, scores are the textbook's."""
        return self.scaling is not None

    def _restored(self) -> None:
        n_numeric = sum(not column.is_categorical for column in self.columns_)
        require(len(self._scaler.centre) == n_numeric, "each number is scaled")
        self._features = FeatureMap(self._scaler, self.columns_)

    def _require_features(self, points: Floats) -> None:
        require(points.shape[1] == self._features.width, "the points match the columns")
