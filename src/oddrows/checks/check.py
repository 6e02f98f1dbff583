"""The base class of the checks, and the results that they give."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from oddrows.arrays import Bools, Floats, Ints
from oddrows.checks.named_cells import NamedCells
from oddrows.explain.findings import Finding
from oddrows.methods.arithmetic import expit

#: A text or a dependency is not reported below these log odds of an error.
LEAST_LOG_ODDS = -2.5


class Diagnosis(NamedTuple):
    """What is wrong with one cell, as in `Finding`."""

    cause: str
    reason: str
    suggested: str | None = None


class SuspectCells(NamedTuple):
    """Cells of one column that a check suspects. Their reasons are written only on demand."""

    column: str | None
    rows: Ints
    #: The log odds that each is wrong. Infinity flags the row, whatever the threshold.
    log_odds: Floats | float
    #: Gives the diagnosis for one of `rows`.
    diagnose: Callable[[int], Diagnosis]

    def findings(self) -> Iterable[Finding]:
        probabilities = expit(np.broadcast_to(self.log_odds, self.rows.shape))
        for row, probability in zip(self.rows.tolist(), probabilities.tolist(), strict=True):
            yield Finding(row, "error", self.column, probability, *self.diagnose(row))


@dataclass(frozen=True, eq=False)
class Check(ABC):
    """A fitted check. A subclass is a frozen dataclass, whose fields a model file keeps."""

    @classmethod
    def fit(cls, cells: NamedCells) -> Self | None:
        """Learn from the training table. None means that it has nothing to check."""
        return cls()

    @abstractmethod
    def find(self, cells: NamedCells) -> Iterable[SuspectCells]:
        """The suspect cells of any rows. A row's result must not depend on its batch."""

    def clear(self, cells: NamedCells) -> Bools | None:
        """Which scored cells it shows to be right, however odd they look in their rows."""
        return None

    def describe(self) -> list[str]:
        """Sentences for the summary, on what was learnt."""
        return []


def highest_log_odds(suspects: Sequence[SuspectCells], n_rows: int) -> Floats | None:
    """Each row's worst cell, or minus infinity; None if no cell is suspect."""
    if not suspects:
        return None
    highest = np.full(n_rows, -np.inf)
    for cells in suspects:
        np.maximum.at(highest, cells.rows, cells.log_odds)
    return highest
