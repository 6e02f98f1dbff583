"""The base of the detectors that take `by` and `time`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, ClassVar, NamedTuple, Self

import numpy as np

from oddrows.arrays import Floats
from oddrows.checks.check import Check
from oddrows.checks.hashes import key_hashes
from oddrows.checks.named_cells import NamedCells
from oddrows.checks.panel.check import PanelCheck
from oddrows.checks.panel.column import FEWEST_IN_GROUP
from oddrows.checks.panel.layout import PanelLayout
from oddrows.checks.panel.suggestion import suggest_layout
from oddrows.detectors.core.detector import Detector
from oddrows.detectors.core.parameters import COLUMN_NAME, COLUMNS, Accepted, whole
from oddrows.methods.grouping import group_quantiles
from oddrows.methods.ordered import find_sorted
from oddrows.preprocess.rows import Rows
from oddrows.schema import Allow, Saved, Shape

_QUANTILE = 0.9


class GroupOffsets(NamedTuple):
    """By how much the 90% quantile of each group's scores exceeds that of all rows."""

    keys: Annotated[Floats, Shape("offset groups"), Allow.EMPTY]
    offsets: Annotated[Floats, Shape("offset groups")]

    @classmethod
    def fit(cls, scores: Floats, hashes: Floats) -> Self:
        keys, groups = np.unique(hashes, return_inverse=True)
        highs, sizes = group_quantiles(scores, groups, len(keys), _QUANTILE)
        offsets = highs - np.quantile(scores, _QUANTILE)
        is_kept = (sizes >= FEWEST_IN_GROUP) & (offsets > 0)
        return cls(keys[is_kept], offsets[is_kept])


@dataclass(eq=False, repr=False, kw_only=True)
class PanelDetector(Detector):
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
        "by": (None, COLUMN_NAME, whole(0), COLUMNS),
        "time": (None, COLUMN_NAME, whole(0)),
    }
    saved: ClassVar[Saved] = {"_group_offsets": GroupOffsets | None}

    def _fit_checks(self, cells: NamedCells) -> tuple[Check, ...]:
        self._group_offsets: GroupOffsets | None = None
        checks = super()._fit_checks(cells)
        by = [] if self.by is None else np.array(self.by, object).ravel().tolist()
        if by or self.time is not None:
            return (*checks, PanelCheck.fit_to(PanelLayout.of(cells.table, by, self.time), cells))
        self.notes_ += suggest_layout(cells)
        return checks

    def _fit_group_offsets(self, scores: Floats, rows: Rows) -> None:
        """A group may differ from the others as a whole, which does not make its rows rare."""
        hashes = self._group_hashes(rows)
        self._group_offsets = None if hashes is None else GroupOffsets.fit(scores, hashes)

    def _within_groups(self, scores: Floats, rows: Rows) -> Floats:
        if self._group_offsets is None or (hashes := self._group_hashes(rows)) is None:
            return scores
        keys, offsets = self._group_offsets
        return scores - np.append(offsets, 0)[find_sorted(keys, hashes)]

    def _group_hashes(self, rows: Rows) -> Floats | None:
        """From the columns of `by` that are scored."""
        by = [name for c in self.checks_ if isinstance(c, PanelCheck) for name in c.layout.by]
        scored = [self.encoder_.places[name] for name in by if name in self.encoder_.places]
        return key_hashes(rows.observed[:, scored]) if scored else None


def needs_neighbours(detector: Detector) -> bool:
    """Whether a row's score depends on other rows, so that a table must be scored whole."""
    return isinstance(detector, PanelDetector) and detector.time is not None
