"""What is wrong with a file, as data."""

from typing import Literal, NamedTuple

ProblemKind = Literal[
    "empty",
    "missing",
    "duplicates",
    "swapped",
    "blank",
    "unreadable",
    "sentinel",
    "stuck",
    "changed",
    "new_category",
    "rescaled",
    "shifted",
    "rule",
    "relation",
    "outliers",
    "cell",
]


class Problem(NamedTuple):
    """One thing that is wrong with a file.

    Attributes
    ----------
    kind
        Such as "blank", "rescaled" or "duplicates".
    columns
        The names of the columns at fault; none if it concerns whole rows.
    message
        A sentence that says what the file holds, and what the history held.
    factor
        For "rescaled", how many times their usual size the values are.

    Examples
    --------
    >>> import oddrows
    >>> detector = oddrows.KNNDetector().fit({"kg": range(100, 200, 3), "cm": range(0, 68, 2)})
    >>> verdict = oddrows.check(detector, {"kg": [120, 150, 180]})
    >>> verdict.problems[0].kind, verdict.problems[0].columns
    ('missing', ('cm',))
    """

    kind: ProblemKind
    columns: tuple[str, ...]
    message: str
    factor: float | None = None
