"""The base of the detectors that take `by` and `time`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from oddrows.checks.check import Check
from oddrows.checks.context import ContextCheck
from oddrows.checks.layout import Layout, suggest_layout
from oddrows.checks.text.cells import NamedCells
from oddrows.detectors.core.detector import Detector
from oddrows.detectors.core.parameters import Accepted, Rule, sequence, whole
from oddrows.preprocess.encoder import Encoded, Encoder
from oddrows.table.table import Table

COLUMN_NAME = Rule("a column's name", lambda value: isinstance(value, str))


@dataclass(eq=False, repr=False, kw_only=True)
class InContext(Detector):
    """A detector that also judges each number against its group and its neighbours in time.

    Parameters
    ----------
    by
        The name or position of a column, or a list of them, whose values name the groups.
    time
        The name or position of a column of dates or numbers that orders each group's rows. A row's
        score then depends on its neighbours in the table that is scored.
    """

    by: str | int | Sequence[str | int] | None = None
    time: str | int | None = None

    _accepted: ClassVar[Accepted] = {
        "by": (None, COLUMN_NAME, whole(0), sequence("a list of columns")),
        "time": (None, COLUMN_NAME, whole(0)),
    }

    def _fit_checks(self, table: Table, encoder: Encoder, encoded: Encoded) -> tuple[Check, ...]:
        checks = super()._fit_checks(table, encoder, encoded)
        cells = NamedCells(table, encoder, encoded)
        by = [self.by] if isinstance(self.by, str | int) else [] if self.by is None else self.by
        if len(by) or self.time is not None:
            return (*checks, ContextCheck.fit_to(Layout.of(table, by, self.time), cells))
        self.notes_ += suggest_layout(cells)
        return checks


def needs_neighbours(detector: Detector) -> bool:
    """Whether a row's score depends on other rows, so that a table must be scored whole."""
    return isinstance(detector, InContext) and detector.time is not None
