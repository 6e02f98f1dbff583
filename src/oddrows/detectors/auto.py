"""The default detector for a table without a label."""

from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np

from oddrows.arrays import Floats
from oddrows.detectors.bases.cell_model import CellModelDetector
from oddrows.detectors.bases.panel import PanelDetector
from oddrows.detectors.core.assessment import Scored
from oddrows.detectors.rarity import RarityDetector
from oddrows.kernels.pool import side_by_side
from oddrows.methods.cells.model import CellModel
from oddrows.preprocess.rows import Rows
from oddrows.schema import Saved

# Rare rows score up to this much above the threshold, and probable errors score higher still.
_RARE_BAND = 10.0
# Errors are ranked by their log odds, capped at these (19 in 20), plus a term for their rarity.
_MOST_LOG_ODDS = 3.0
# What a cell that may be wrong adds to its row's score, at each of these log odds of an error.
# More would find more wrong cells, but rank them above the outliers of the accuracy benchmark.
_BONUS_AT = {-12.0: 1e-9, -2.0: 1.5, 0.0: 3.2}
# A certain fault in more than this share of the rows, such as a sentinel, still flags them. But it
# does not raise their scores, or those rows would outrank every other finding.
_COMMON_SHARE = 0.25
# With fewer cells, most of the time is spent in Python, and threads only wait for each other.
_CELLS_WORTH_THREADS = 50_000


@dataclass(eq=False, repr=False, kw_only=True)
class AutoDetector(CellModelDetector, PanelDetector, RarityDetector):
    """The default without a label: probable errors first, and then rare rows.

    It holds the models of `CellDetector` and `RarityDetector`, and flags what either would.

    Beside what every detector has, it takes `by` and `time`, and has `relations_`, as
    `CellDetector` does.

    Examples
    --------
    >>> area = 50 + np.arange(100) * 37 % 100
    >>> price = 100 * area + area**2 % 97
    >>> price[7] *= 10
    >>> int(AutoDetector().fit({"area": area, "price": price}).outlier_scores_.argmax())
    7
    """

    saved: ClassVar[Saved] = {"_rare_threshold": float | None, "_has_common_fault": bool | None}

    def _fit(self, rows: Rows) -> Scored:
        n_certain = 0 if rows.check_log_odds is None else np.isposinf(rows.check_log_odds).sum()
        self._has_common_fault: bool | None = bool(n_certain > _COMMON_SHARE * len(rows.values))
        rare, log_odds = side_by_side(
            partial(super()._fit, rows),
            lambda: self._log_odds(self._fit_cells(rows.observed), rows),
            self.n_jobs if rows.values.size >= _CELLS_WORTH_THREADS else 1,
        )
        self._fit_group_offsets(rare.scores, rows)
        rarity = self._within_groups(rare.scores, rows)
        threshold = super()._automatic_threshold(rarity)
        self._rare_threshold: float | None = threshold
        return Scored(one_ranking(log_odds, rarity, threshold))

    def _score(self, rows: Rows, new: bool) -> Scored:
        rarity = self._within_groups(super()._score(rows, new).scores, rows)
        if self._cells is None or self._rare_threshold is None:
            return Scored(rarity)
        return Scored(one_ranking(self._log_odds(self._cells, rows), rarity, self._rare_threshold))

    def _automatic_threshold(self, scores: Floats) -> float:
        if self._rare_threshold is None:
            return super()._automatic_threshold(scores)
        return self._rare_threshold

    def _log_odds(self, cells: CellModel, rows: Rows) -> Floats:
        if self._has_common_fault and (checked := rows.check_log_odds) is not None:
            rows = rows._replace(check_log_odds=np.where(checked == np.inf, -np.inf, checked))
        return self._with_checks(cells.row_scores(rows.observed, self.n_jobs, rows.cleared), rows)


def one_ranking(log_odds: Floats, rarity: Floats, threshold: float) -> Floats:
    """Scores that put probable errors first, then rare rows, and then the rest.

    >>> one_ranking(np.array([2.0, -12, -1, -12]), np.array([1.0, 18, 1, 1]), 8).round(1)
    array([20.2, 13. ,  3.2,  1. ])
    """
    excess = np.maximum(rarity - threshold, 0)
    scores = np.where(excess > 0, threshold + _RARE_BAND * (excess / (_RARE_BAND + excess)), rarity)
    bonus = np.interp(log_odds, list(_BONUS_AT), list(_BONUS_AT.values()))
    # The bonus shrinks near the threshold, so that it takes no row across.
    scores -= (1 - 1e-9) * bonus * np.expm1(np.minimum(rarity - threshold, 0) / bonus)
    softplus = np.logaddexp(0, (rarity - threshold) / 4)
    order = np.minimum(log_odds, _MOST_LOG_ODDS) + log_odds.clip(0, 1) * softplus
    return np.where(log_odds > 0, threshold + _RARE_BAND + order, scores)
