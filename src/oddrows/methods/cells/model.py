"""The cell model: arrays in, arrays out."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from oddrows.arrays import Bools, Floats, Ints
from oddrows.kernels.pool import map_blocks
from oddrows.methods.cells.blame import Blame, blame
from oddrows.methods.cells.columns import CellOdds, ColumnModels, calibrated
from oddrows.methods.cells.faults import Fault, list_faults, other_log_odds
from oddrows.methods.cells.fitting import fit_columns
from oddrows.methods.cells.odds.error_model import NO_EVIDENCE
from oddrows.methods.cells.prediction.training import TrainingSample
from oddrows.methods.cells.scales import LARGEST
from oddrows.methods.cells.swaps import blame_swaps
from oddrows.methods.sampling import fixed_seed, sample_rows

# The prior share of rows with a wrong cell. A small table is given a third of an error more.
_ERROR_SHARE = 0.012
_SAMPLE_ROWS = 8_000
_SAMPLE_CELLS = 3_000_000
_CELLS_AT_ONCE = 120_000
# Blame is looked into where a cell's log odds are above this.
_WORTH_BLAMING = -3.5


class CellScores(NamedTuple):
    #: N: the log odds that the row holds a wrong cell.
    scores: Floats
    #: N x M: each cell's log odds, and its expected value (NaN in a column that is not judged).
    log_odds: Floats
    expected: Floats


@dataclass(frozen=True)
class CellModel:
    """Predicts each cell from the rest of its row, and gives the odds that it is wrong.

    >>> x = np.arange(100.0) % 37
    >>> values = np.column_stack([x, 3 * x + np.sin(np.arange(100))])
    >>> values[5, 1] *= -1
    >>> model = CellModel.fit(values, categorical=np.zeros(2, bool))
    >>> [(fault.row, fault.column, fault.slip.name) for fault in model.faults(values)]
    [(5, 1, 'SIGN')]
    """

    columns: ColumnModels

    @classmethod
    def fit(
        cls,
        values: Floats,
        categorical: Bools,
        is_date: Bools | None = None,
        *,
        judged: Bools | None = None,
        seed: int | None = 0,
        n_jobs: int | None = None,
    ) -> CellModel:
        """Learn from a sample of the rows, drawn by their content.

        Parameters
        ----------
        values : array of shape (N, M)
            NaN where missing; dates as days; categories as codes, the commonest 0, unseen ones -1.
        categorical, is_date : arrays of shape (M,)
        judged : array of shape (M,)
            The columns to judge; by default all. The others only predict.
        """
        n_rows, width = values.shape
        seed = fixed_seed(seed)
        judged = np.ones(width, bool) if judged is None else judged
        size = max(min(_SAMPLE_ROWS, _SAMPLE_CELLS // width), 1_000)
        sample = _transposed(values[sample_rows(values, size, seed)])
        training = TrainingSample(sample, categorical, seed)
        share = _ERROR_SHARE + 0.3 / n_rows
        is_date = np.zeros(width, bool) if is_date is None else is_date
        rate = min(share, 0.05) / judged.sum()
        return cls(fit_columns(training, judged, is_date, rate, seed, n_jobs))

    def score(
        self, values: Floats, n_jobs: int | None = None, cleared: Bools | None = None
    ) -> CellScores:
        """Of N x M values, encoded as for `fit`. A row's results do not depend on the others.

        `cleared` marks cells that are known to be right.
        """
        result = CellScores(np.empty(len(values)), np.empty(values.shape), np.empty(values.shape))

        def score_block(start: int, stop: int) -> None:
            odds, scores, rows, found = self._judge(values, cleared, slice(start, stop))
            log_odds, expected = odds.log_odds.copy(), self.columns.expected(odds)
            if found is not None:
                others = other_log_odds(odds.take(rows), found)
                log_odds[:, rows] = np.where(others == -np.inf, found.scores, others)
                expected[:, rows] = self.columns.expected(found.corrected)
                expected[found.culprits.columns, rows] = found.culprits.expected
            for whole, part in zip(
                result, (calibrated(scores), calibrated(log_odds.T), expected.T), strict=True
            ):
                whole[start:stop] = part

        map_blocks(score_block, len(values), _block_size(values), n_jobs)
        return result

    def row_scores(
        self, values: Floats, n_jobs: int | None = None, cleared: Bools | None = None
    ) -> Floats:
        """`score(values).scores`, in less time and memory."""

        def score_block(start: int, stop: int) -> Floats:
            odds = self._odds(values, cleared, slice(start, stop))
            return calibrated(self.columns.row_log_odds(odds))

        return np.concatenate(map_blocks(score_block, len(values), _block_size(values), n_jobs))

    def faults(self, values: Floats, cleared: Bools | None = None) -> list[Fault]:
        """The leading cell of each row in doubt, and any other cell that is probably wrong."""

        def list_block(start: int, stop: int) -> list[Fault]:
            odds, _, rows, found = self._judge(values, cleared, slice(start, stop))
            if found is None:
                return []
            return list_faults(self.columns, odds.take(rows), found, start + rows)

        blocks = map_blocks(list_block, len(values), _block_size(values), 1, "Explaining")
        return [fault for block in blocks for fault in block]

    def _odds(self, values: Floats, cleared: Bools | None, block: slice) -> CellOdds:
        odds = self.columns.odds(_transposed(values[block]))
        if cleared is not None:
            odds.log_odds[cleared[block].T] = NO_EVIDENCE
        return odds

    def _judge(
        self, values: Floats, cleared: Bools | None, block: slice
    ) -> tuple[CellOdds, Floats, Ints, Blame | None]:
        """The odds, the rows' scores, the rows in doubt, and who is to blame in those."""
        odds = self._odds(values, cleared, block)
        scores = self.columns.row_log_odds(odds)
        rows = np.flatnonzero((scores > _WORTH_BLAMING) | odds.broken.any(axis=0))
        if not len(rows):
            return odds, scores, rows, None
        doubted = odds.take(rows)
        found = blame(self.columns, doubted)
        blame_swaps(self.columns, doubted, found)
        return odds, scores, rows, found


def _block_size(values: Floats) -> int:
    return max(_CELLS_AT_ONCE // values.shape[1], 256)


def _transposed(values: Floats) -> Floats:
    return np.clip(values.T, -LARGEST, LARGEST, out=np.empty(values.shape[::-1]))
