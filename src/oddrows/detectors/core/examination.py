"""A table after the checks and the preprocessor have been applied to it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from oddrows.arrays import Floats, Ints
from oddrows.checks.check import Check, SuspectCells, highest_log_odds
from oddrows.checks.named_cells import NamedCells
from oddrows.checks.rules.rule import Rule
from oddrows.detectors.core.preprocessor import Preprocessor
from oddrows.explain.findings import Finding
from oddrows.preprocess.rows import Rows


class Examination(NamedTuple):
    suspects: list[SuspectCells]
    #: For each row of the table, the checks' highest log odds; None if they suspect no cell.
    log_odds: Floats | None
    #: The rows that can be scored.
    rows: Rows

    @classmethod
    def of(
        cls,
        cells: NamedCells,
        labels: Ints | None,
        preprocessor: Preprocessor,
        checks: Sequence[Check],
        only: str | None,
        n_jobs: int | None,
    ) -> Examination:
        """With `only`, no other column is checked, except by the user's rules."""
        suspects = [
            found
            for check in checks
            for found in check.find(cells)
            if len(found.rows) and (only in (None, found.column) or isinstance(check, Rule))
        ]
        masks = [mask for check in checks if (mask := check.clear(cells)) is not None]
        cleared = reduce(np.logical_or, masks) if masks else None
        log_odds = highest_log_odds(suspects, len(cells.table))
        rows = preprocessor.rows(cells.encoded.values, labels, log_odds, n_jobs, cleared)
        return cls(suspects, log_odds, rows)

    def findings(self, faults: Sequence[Finding]) -> list[Finding]:
        """The checks' findings, and a detector's `faults` in `rows`, by position in the table."""
        checked = [finding for cells in self.suspects for finding in cells.findings()]
        return checked + [f.at_row(int(self.rows.positions[f.row])) for f in faults]
