"""How one column of text writes its numbers and dates."""

from __future__ import annotations

from typing import Annotated, NamedTuple

from oddrows.schema import Range, require


class CellFormat(NamedTuple):
    """How a column of text writes its numbers or dates. None is not known."""

    #: The decimal mark, which decides what 1,234 and 1.234 are.
    decimal: str | None = None
    #: Whether 01/02/2024 is in February.
    day_first: bool | None = None
    #: The unit or currency, as in 5 kg and $5. A cell in another is invalid.
    unit: str = ""
    #: Two-digit years from this one on are in the 1900s.
    pivot_year: Annotated[int | None, Range(1, 99)] = None
    #: Words, in lower case, that this column often has in place of a value.
    placeholders: tuple[str, ...] = ()
    #: Whether 58:01 is minutes and seconds, not hours and minutes.
    minutes_first: bool = False
    #: Whether 50.6K and 1.2M are thousands and millions.
    abbreviated: bool = False
    #: Whether its amounts are in several currencies, none of which is the usual one.
    mixes_currencies: bool = False

    def validate(self) -> None:
        require(self.decimal in (None, ".", ","), "the decimal mark is a point or a comma")

    def otherwise(self, other: CellFormat) -> CellFormat:
        """`other`, with this format's decimal mark and date order where those are known."""
        day_first = other.day_first if self.day_first is None else self.day_first
        return other._replace(decimal=self.decimal or other.decimal, day_first=day_first)


def are_too_few(n_clear: int, n_unclear: int) -> bool:
    """Whether the cells that show a format could be typos, and so cannot decide for the rest."""
    return n_clear <= 2 and 20 * n_clear <= n_unclear
