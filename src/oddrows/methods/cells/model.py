"""The cell model, which finds the wrong cells of a matrix."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from oddrows.arrays import Bools, Floats, Ints
from oddrows.kernels.pool import map_blocks
from oddrows.methods.cells.blame import Blame, blame
from oddrows.methods.cells.columns import CellOdds, ColumnModels, shrunk_log_odds
from oddrows.methods.cells.faults import WrongCell, list_faults, without_wrong_context
from oddrows.methods.cells.fitting import fit_column_models
from oddrows.methods.cells.odds.error_model import NO_EVIDENCE
from oddrows.methods.cells.odds.slips import POWERS
from oddrows.methods.cells.prediction.training import TrainingSample
from oddrows.methods.cells.relations.exemptions import with_exemptions
from oddrows.methods.cells.scales import LARGEST
from oddrows.methods.cells.swaps import blame_swaps
from oddrows.methods.sampling import fixed_seed, sample_rows

# The prior share of rows with a wrong cell. A table of any size expects 0.3 errors more.
_ERROR_SHARE = 0.012
_SAMPLE_ROWS = 8_000
_SAMPLE_CELLS = 3_000_000
_CELLS_AT_ONCE = 120_000
# A culprit is sought where a cell's log odds are above this.
_WORTH_BLAMING = -3.5
_MOST_CULPRITS = 10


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
        is_time: Bools | None = None,
        judged: Bools | None = None,
        has_label: bool = False,
        unit_factors: Sequence[Sequence[float]] | None = None,
        seed: int | None = 0,
        n_jobs: int | None = None,
    ) -> CellModel:
        """Learn from a sample of the rows, drawn by their content.

        Parameters
        ----------
        values : array of shape (N, M)
            NaN where missing; dates as days; categories as codes, the commonest 0, unseen ones -1.
        categorical, is_date : arrays of shape (M,)
        is_time : array of shape (M,)
            The columns that move on with time, such as a month or a year.
        judged : array of shape (M,)
            The columns to judge; by default all. The others only predict.
        has_label
            Whether the last column is a label. New rows may lack it, so it exempts from nothing.
        unit_factors : M lists
            For each column, the factors between the units that it may be in.
        """
        n_rows, width = values.shape
        seed = fixed_seed(seed)
        judged = np.ones(width, bool) if judged is None else judged
        size = max(min(_SAMPLE_ROWS, _SAMPLE_CELLS // width), 1_000)
        sample = _transposed(values[sample_rows(values, size, seed)])
        is_date = np.zeros(width, bool) if is_date is None else is_date
        is_time = is_date if is_time is None else is_date | is_time
        training = TrainingSample(sample, categorical, is_date, is_time, seed)
        share = _ERROR_SHARE + 0.3 / n_rows
        rate = min(share, 0.05) / judged.sum()
        slip_factors = [[*POWERS, *own] for own in unit_factors or [()] * width]
        models = fit_column_models(training, judged, slip_factors, rate, seed, n_jobs)
        conditions = np.arange(width) < width - has_label
        relations = (
            with_exemptions(r, training, conditions, slip_factors) for r in models.relations
        )
        return cls(replace(models, relations=tuple(relations)))

    def score(
        self, values: Floats, n_jobs: int | None = None, cleared: Bools | None = None
    ) -> CellScores:
        """For N x M values, encoded as for `fit`. A row's results do not depend on the others.

        `cleared` marks cells that are known to be right.
        """
        result = CellScores(np.empty(len(values)), np.empty(values.shape), np.empty(values.shape))

        def score_block(start: int, stop: int) -> None:
            odds = self._odds(values, cleared, slice(start, stop))
            scores, expected = self.columns.row_log_odds(odds), self.columns.expected(odds)
            log_odds, blamed = odds.log_odds.copy(), np.full(expected.shape, -np.inf)
            for rows, before, found in self._blame_in_turn(odds):
                log_odds[:, rows] = others = found.other_log_odds(before)
                after = self.columns.expected(found.corrected)
                expected[:, rows] = np.where(blamed[:, rows] > -np.inf, expected[:, rows], after)
                expected[found.culprits.columns, rows] = found.culprits.expected
                blamed[:, rows] = np.maximum(
                    blamed[:, rows], np.where(others == -np.inf, found.scores, -np.inf)
                )
            np.maximum(log_odds, blamed, out=log_odds)
            result.scores[start:stop] = shrunk_log_odds(scores)
            result.log_odds[start:stop] = shrunk_log_odds(log_odds.T)
            result.expected[start:stop] = expected.T

        map_blocks(score_block, len(values), _block_size(values), n_jobs)
        return result

    def row_scores(
        self, values: Floats, n_jobs: int | None = None, cleared: Bools | None = None
    ) -> Floats:
        """`score(values).scores`, in less time and memory."""

        def score_block(start: int, stop: int) -> Floats:
            odds = self._odds(values, cleared, slice(start, stop))
            return shrunk_log_odds(self.columns.row_log_odds(odds))

        return np.concatenate(map_blocks(score_block, len(values), _block_size(values), n_jobs))

    def faults(self, values: Floats, cleared: Bools | None = None) -> list[WrongCell]:
        """The leading cell of each row in doubt, and any other cell that is probably wrong."""

        def list_block(start: int, stop: int) -> list[WrongCell]:
            turns = self._blame_in_turn(self._odds(values, cleared, slice(start, stop)))
            found = (list_faults(self.columns, odds, each, start + r) for r, odds, each in turns)
            return without_wrong_context([fault for faults in found for fault in faults])

        blocks = map_blocks(list_block, len(values), _block_size(values), 1, "Explaining")
        return [fault for block in blocks for fault in block]

    def _odds(self, values: Floats, cleared: Bools | None, block: slice) -> CellOdds:
        odds = self.columns.odds(_transposed(values[block]))
        if cleared is not None:
            odds.log_odds[cleared[block].T] = NO_EVIDENCE
        return odds

    def _blame_in_turn(self, odds: CellOdds) -> Iterator[tuple[Ints, CellOdds, Blame]]:
        """The rows in doubt, with their odds and culprits; then likewise for what is left."""
        scores = self.columns.row_log_odds(odds)
        rows = np.flatnonzero((scores > _WORTH_BLAMING) | odds.broken.any(axis=0))
        odds = odds.take(rows)
        for _ in range(_MOST_CULPRITS):
            if not len(rows):
                return
            found = blame(self.columns, odds)
            blame_swaps(self.columns, odds, found)
            yield rows, odds, found
            log_odds = found.other_log_odds(odds)
            again = np.flatnonzero(log_odds.max(axis=0) > 0)
            odds = found.corrected._replace(log_odds=log_odds, broken=np.zeros_like(odds.broken))
            rows, odds = rows[again], odds.take(again)


def _block_size(values: Floats) -> int:
    return max(_CELLS_AT_ONCE // values.shape[1], 128)


def _transposed(values: Floats) -> Floats:
    return np.clip(values.T, -LARGEST, LARGEST, out=np.empty(values.shape[::-1]))
