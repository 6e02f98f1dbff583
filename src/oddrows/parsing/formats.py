"""How one column of text writes its numbers and dates."""

from __future__ import annotations

from typing import Annotated, NamedTuple

from oddrows.schema import Range, require

_MOST_TYPOS = 2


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
    #: Whether its file shows too little to be sure of the decimal mark, and of the order.
    guesses_decimal: bool = False
    guesses_order: bool = False

    def validate(self) -> None:
        require(self.decimal in (None, ".", ","), "the decimal mark is a point or a comma")

    def otherwise(self, other: CellFormat) -> CellFormat:
        """`other`, with this format's decimal mark and date order where those are known."""
        if self.decimal:
            other = other._replace(decimal=self.decimal, guesses_decimal=self.guesses_decimal)
        if self.day_first is not None:
            other = other._replace(day_first=self.day_first, guesses_order=self.guesses_order)
        return other

    def given(self, fitted: CellFormat) -> CellFormat:
        """How to read a new file: as it shows, else as the training rows were, else by a guess."""
        sure = CellFormat(
            None if self.guesses_decimal else self.decimal,
            None if self.guesses_order else self.day_first,
        )
        guessed = self.otherwise(fitted)
        return sure.otherwise(fitted.otherwise(guessed))

    def settled(self) -> CellFormat:
        """With its guesses taken as right, as they are once a model is fitted on them."""
        return self._replace(guesses_decimal=False, guesses_order=False)


def are_too_few(n_clear: int, n_unclear: int) -> bool:
    """Whether the cells that show a format could be typos, and so cannot decide for the rest."""
    return n_clear <= _MOST_TYPOS and 20 * n_clear <= n_unclear


def are_few(n_clear: int, n_unclear: int) -> bool:
    """Whether they decide only if nothing else is known, as in a short file with one typo."""
    return n_clear <= _MOST_TYPOS and n_clear < n_unclear
