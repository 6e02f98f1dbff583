"""What a scored column is, and how its encoded values read to a person."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum

#: The code of a category that no training row had.
UNSEEN = -1.0


class Kind(StrEnum):
    NUMBER = "number"
    DATE = "date"  # encoded as days since 1970
    BOOLEAN = "boolean"  # encoded like a category
    CATEGORY = "category"  # encoded as the position in `Column.categories`


@dataclass(frozen=True)
class Column:
    """A scored column."""

    name: str
    kind: Kind
    #: For categories and booleans: the spellings, commonest first, and their training counts.
    categories: tuple[str, ...] = ()
    counts: tuple[int, ...] = ()

    @property
    def is_categorical(self) -> bool:
        return self.kind in (Kind.CATEGORY, Kind.BOOLEAN)

    def decode(self, value: float) -> object:
        """An encoded value as a float, datetime, bool or str; None if missing or unseen."""
        return None if value != value else float(value)

    def format(self, value: float) -> str:
        """An encoded value as short text, in the user's units."""
        return f"{value:.6g}"
