"""The cell model: arrays in, arrays out."""

from __future__ import annotations

import secrets
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from oddrows.arrays import Bools, Floats, Ints
from oddrows.kernels.pool import map_blocks
from oddrows.methods.cells.blame import Blame, blame
from oddrows.methods.cells.evidence import CellEvidence, ColumnModels
from oddrows.methods.cells.fitting import fit_columns
from oddrows.methods.cells.knobs import K
from oddrows.methods.cells.scales import LARGEST
from oddrows.methods.cells.training import Training
from oddrows.methods.sampling import sample_rows

_SAMPLE_ROWS = 8_000
_SAMPLE_CELLS = 6_000_000
_CELLS_AT_ONCE = 60_000
#: Blame is looked into where a cell's log odds are above this.
WORTH_BLAMING = -3.0


class CellScores(NamedTuple):
    #: N: the log odds that the row holds a wrong cell.
    scores: Floats
    #: N x M, unless they were not asked for: each cell's log odds, and its expected value.
    log_odds: Floats | None
    expected: Floats | None


@dataclass(frozen=True)
class CellModel:
    """Predicts each cell of a table from the rest of its row, and gives the odds that it is wrong."""

    columns: ColumnModels

    @classmethod
    def fit(
        cls,
        values: Floats,
        categorical: Bools,
        is_date: Bools | None = None,
        *,
        judged: Bools | None = None,
        helpers: Ints | None = None,
        error_share: float | None = None,
        seed: int | None = 0,
        n_jobs: int | None = None,
    ) -> CellModel:
        n_rows, width = values.shape
        seed = secrets.randbits(32) if seed is None else int(seed)
        judged = np.ones(width, bool) if judged is None else judged
        size = max(min(_SAMPLE_ROWS, _SAMPLE_CELLS // width), 1_000)
        sample = _transposed(values[sample_rows(values, size, seed)])
        training = Training(sample, categorical, seed, np.full(width, -1) if helpers is None else helpers)
        share = K["share"] + 0.3 / n_rows if error_share is None else error_share
        is_date = np.zeros(width, bool) if is_date is None else is_date
        fitted = fit_columns(training, judged, is_date, min(share, 0.05) / judged.sum(), n_jobs)
        return cls(ColumnModels(training.features, *fitted, seed))

    def score(self, values: Floats, n_jobs: int | None = None, cells: bool = True) -> CellScores:
        shape = values.shape
        result = CellScores(np.empty(len(values)), *(np.empty(shape) if cells else None for _ in range(2)))

        def score_block(start: int, stop: int) -> None:
            evidence = self.columns.evidence(_transposed(values[start:stop]))
            scores, log_odds = evidence.log_odds.max(axis=0), evidence.log_odds
            rows = np.flatnonzero((scores > WORTH_BLAMING) | evidence.broken.any(axis=0))
            expected = self.columns.expected(evidence) if cells else None
            if len(rows):
                found = blame(self.columns, evidence.take(rows))
                DEBUG.append((start + rows, found.debug))
                scores[rows] = found.scores
                if expected is not None:
                    log_odds[:, rows], expected[:, rows] = self._after(evidence.take(rows), found)
            result.scores[start:stop] = scores
            if result.log_odds is not None and result.expected is not None and expected is not None:
                result.log_odds[start:stop], result.expected[start:stop] = log_odds.T, expected.T

        map_blocks(score_block, len(values), max(_CELLS_AT_ONCE // shape[1], 256), n_jobs)
        return result

    def _after(self, evidence: CellEvidence, found: Blame) -> tuple[Floats, Floats]:
        """Log odds and expected values, with the other cells judged beside the mended culprit."""
        log_odds = np.minimum(np.minimum(evidence.log_odds, found.mended.log_odds), found.scores - 1e-6)
        expected = self.columns.expected(found.mended)
        rows, swapped = found.culprits.rows, found.partners >= 0
        log_odds[found.partners[swapped], rows[swapped]] = found.scores[swapped]
        log_odds[found.culprits.columns, rows] = found.scores
        expected[found.culprits.columns, rows] = found.culprits.expected
        return log_odds, expected

DEBUG = []

def _transposed(values: Floats) -> Floats:
    return np.clip(values.T, -LARGEST, LARGEST, out=np.empty(values.shape[::-1]))
