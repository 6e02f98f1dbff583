"""What oddrows raises, and warns of, when the user can do something about it."""

from collections.abc import Iterable
from difflib import get_close_matches

from oddrows.text import listed


class InputError(ValueError):
    """Bad data, file or parameter. The message names the cause, the place and the remedy.

    Examples
    --------
    >>> import oddrows
    >>> oddrows.KNNDetector(n_neighbors=0).fit([[1], [2]])
    Traceback (most recent call last):
    oddrows.errors.InputError: n_neighbors must be 'auto' or a whole number of at least 1, not 0.
    """


class CellTypeError(InputError, TypeError):
    """A cell holds something that is no number, text, boolean or date."""


class NoRowsError(InputError):
    """A file holds no rows, which is no fault if it is one of many."""


class TooLargeError(InputError, MemoryError):
    """Input past a stated limit, or a result that would not fit in memory.

    Examples
    --------
    >>> issubclass(TooLargeError, InputError)
    True
    """


class OddrowsWarning(UserWarning):
    """The result stands, but needs care: a solver reached its cap, say.

    Examples
    --------
    >>> import warnings
    >>> with warnings.catch_warnings(action="ignore", category=OddrowsWarning):
    ...     warnings.warn("This is not shown.", OddrowsWarning)
    """


def did_you_mean(name: object, choices: Iterable[object], most: int = 12) -> str:
    """A sentence that points from an unknown name to the known ones."""
    known = [str(choice) for choice in choices]
    return close_match(name, known) or f"Choose from {listed(list(map(repr, known)), most)}."


def close_match(name: object, known: Iterable[str]) -> str:
    """A question that offers the known name which was probably meant, or else nothing."""
    by_folded = {choice.casefold(): choice for choice in known}
    close = get_close_matches(str(name).casefold(), by_folded, n=1, cutoff=0.75)
    return f"Did you mean {by_folded[close[0]]!r}?" if close else ""


def first_line(error: object) -> str:
    """Libraries put the cause first, and advice for their own users after it."""
    return str(error).strip().partition("\n")[0]
