"""What a detector learns by cross-fitting: fitting itself again without some of its rows."""

from abc import abstractmethod
from functools import cached_property
from typing import Any, ClassVar, Literal

import numpy as np

from oddrows.arrays import Bools, Floats
from oddrows.detectors.core import calibration
from oddrows.detectors.core.assessment import Scored
from oddrows.detectors.core.bias import InSampleBias
from oddrows.detectors.core.outlier_mixin import OutlierMixin
from oddrows.detectors.core.parameters import SHARE, check_parameter
from oddrows.methods.subsets import present
from oddrows.preprocess.rows import Rows

_FEWEST_TO_CROSS_FIT = 3


class CalibrationMixin(OutlierMixin):
    contamination: float | Literal["auto"]
    random_state: int | None
    #: None unless the training rows' scores are in-sample.
    _training_rows: Rows | None
    _bias: InSampleBias | None
    #: Whether even a small fit takes so long that it must not be repeated dozens of times.
    _is_slow: ClassVar[bool] = False

    @abstractmethod
    def _refit(self, training: Rows, held_out: Rows) -> tuple[Floats, Floats]:
        """Both sets of scores, from a copy that is fitted to the first."""

    def p_values(self, X: Any, y: Any = None) -> Floats:
        """Conformal p-values of fresh rows: how often a clean row would score at least as high."""
        return calibration.conformal_p_values(self.outlier_score(X, y, new=True), self.calibration_)

    def discoveries(self, X: Any, y: Any = None, *, fdr: float = 0.05) -> Bools:
        """Flag fresh rows so that, on average, at most a share `fdr` of the flags are false.

        This is Benjamini and Hochberg's rule on `p_values`. The training rows must be clean.
        """
        check_parameter("fdr", fdr, SHARE)
        return calibration.benjamini_hochberg(self.p_values(X, y), fdr)

    @cached_property
    def calibration_(self) -> Floats:
        """Sorted scores of training rows that did not help to fit the model that scored them."""
        rows, scores = self._training_rows, self.outlier_scores_
        if rows is not None and len(rows.values) >= _FEWEST_TO_CROSS_FIT:
            scores = scores[rows.positions] - (self._bias.amount if self._bias else 0)
            _, scores = calibration.cross_fit(self._refit, rows, scores, self.random_state)
        return np.sort(present(scores))

    def _in_sample_bias(self, rows: Rows, scores: Floats) -> InSampleBias | None:
        share, seed = self.contamination, self.random_state
        if isinstance(share, str) or not share:
            return None
        return InSampleBias.estimate(self._refit, rows, scores, share, seed, self._is_slow)

    def _unbiased(self, scored: Scored, rows: Rows) -> Scored:
        if self._bias is None:
            return scored
        return scored._replace(scores=self._bias.corrected(scored.scores, rows))
