"""The base class of the checks that look at one text at a time."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from oddrows.arrays import Ints
from oddrows.checks.check import Diagnosis

if TYPE_CHECKING:
    import polars as pl


class TextFault(NamedTuple):
    """What is wrong with a text, wherever it stands in its column."""

    log_odds: float
    diagnosis: Diagnosis


@dataclass(frozen=True, eq=False)
class TextValidator(ABC):
    """A subclass is a frozen dataclass, whose fields a model file keeps."""

    @abstractmethod
    def judge(self, texts: pl.Series, counts: Ints) -> dict[int, TextFault]:
        """The suspect texts of the column `texts.name`, by position. `counts` are their rows."""
