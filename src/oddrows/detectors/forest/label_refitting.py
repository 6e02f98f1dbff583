"""Opening a label model of format version 1, which takes another fit."""

from dataclasses import dataclass

import numpy as np

from oddrows.detectors.core.assessment import Assessment
from oddrows.detectors.forest.label_scoring import LabelScorer

_REFITTED = (
    "The model file is of format version 1, so the model was fitted again on the training rows "
    "that it holds, and its scores differ a little. Save it again to spare that time."
)


@dataclass(eq=False, repr=False)
class RefittingLabelScorer(LabelScorer):
    """Fits the models that a file lacks."""

    def _restored(self) -> None:
        super()._restored()
        if self._references is None:
            self._fit_again()

    def _fit_again(self) -> None:
        """For a file that holds the trees and the training rows, but not the models."""
        notes, rows, is_faulty = self.notes_, self._rows, self.assessment_.has_stray_cell
        self.notes_ = []
        if self._inputs is None:
            scored = self._fit(rows)
        else:
            self._fit_models(self._choose_references()[0], lambda sample: None)
            scored = self._score(rows, new=False)
        log_odds = np.where(is_faulty, np.inf, -np.inf)
        self.assessment_ = Assessment.of(scored, rows.positions, len(is_faulty), log_odds, np.inf)
        self._training_rows = rows if self._inputs is None else None
        del self.calibration_
        is_share = self.contamination != "auto"
        self._flag_above(self._choose_threshold(scored.scores) if is_share else self.threshold_)
        self.notes_ = [*dict.fromkeys([*notes, *self.notes_]), _REFITTED]
