"""What is wrong or unusual in a row, as data."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from oddrows.conventions.output_names import FindingKind

#: From this probability, a cell is called wrong. Labels have their detector's own threshold.
PROBABLE = 0.5
UNSCORED = "not scored: it has no value in any scored column"
#: Ends the reason "a is 1 and b is 2". By it, `fix` knows that one verdict is for two cells.
SWAPPED = ", as if they were swapped"
#: Ends the reason for a cell such as -999, which the report offers to empty.
STANDS_FOR_MISSING = ", which seems to stand for a missing value"
#: Begins the cause of a row that breaks one of the user's rules.
RULE_CAUSE = "breaks the rule"
#: What a reviewer types to empty a cell.
BLANK = "(blank)"
MOST_CELLS_NAMED = 3
# An error that is not probable, but this likely, explains a row if nothing else does.
_LEAST_PROBABILITY = 0.1


class Finding(NamedTuple):
    """One thing to look at in a row.

    Attributes
    ----------
    row
        The row's position, counted from 0.
    kind
        "error" if a cell is probably wrong, "label" if the label is, and "rare" for an unusual
        row with no cell at fault.
    column
        The column to look at, if there is one.
    probability
        That the cell or label is wrong; NaN if the method gives none.
    cause
        What it shares with findings like it, such as "z is 0".
    reason
        A sentence that is true of the table. A detector may leave it, with the column and the
        cause, to be filled in from the row's similar rows.
    suggested
        The right value as text, if one explains the fault.
    related
        Other columns that the reason blames.
    expected
        What the rest of the row predicts for the cell, as text. It is no correction.
    given
        The columns of categories without which the cell would not look wrong.

    Examples
    --------
    >>> import oddrows
    >>> heights = [170, 182, 165, 174, 1.68, 177, 169, 180, 172, 175, 168, 173]
    >>> table = {"height": heights}
    >>> (finding,) = oddrows.AutoDetector().fit(table).findings(table)[4]
    >>> finding.row, finding.kind, finding.column
    (4, 'error', 'height')
    """

    row: int
    kind: FindingKind
    column: str | None = None
    probability: float = math.nan
    cause: str = ""
    reason: str = ""
    suggested: str | None = None
    related: tuple[str, ...] = ()
    expected: str | None = None
    given: tuple[str, ...] = ()

    @property
    def breaks_rule(self) -> bool:
        """Whether the row breaks one of the user's rules."""
        return self.cause.startswith(RULE_CAUSE)

    @property
    def stands_for_missing(self) -> bool:
        """Whether the cell is a placeholder, such as -999."""
        return self.reason.endswith(STANDS_FOR_MISSING)

    def at_row(self, row: int) -> "Finding":
        """The same finding, where rows are counted in another way. Far quicker than `_replace`."""
        return self if row == self.row else Finding(row, *self[1:])


def leading_findings(row: int, candidates: Sequence[Finding]) -> list[Finding]:
    """What to report of a row: its probable faults, likeliest first; or else why it is rare."""
    ranked = sorted(candidates, key=lambda f: 0 if math.isnan(f.probability) else -f.probability)
    faults: dict[object, Finding] = {}
    for finding in ranked:
        is_probable = finding.kind == "error" and not finding.probability < PROBABLE
        if is_probable or finding.kind == "label":
            subject = finding.cause if finding.breaks_rule else (finding.kind, finding.column)
            faults.setdefault(subject, finding)
    # What a wrong category predicts is no evidence against another cell.
    wrong = {f.column for f in faults.values() if not (f.given or f.breaks_rule)}
    faults = {subject: f for subject, f in faults.items() if wrong.isdisjoint(f.given)}
    for cause, finding in faults.items():
        # A rule knows no right value, but what else is known of its cell may.
        if finding.breaks_rule and (other := faults.get(("error", finding.column))):
            faults[cause] = finding._replace(suggested=other.suggested)
    rare = [finding for finding in candidates if finding.kind == "rare"]
    if faults or rare:
        return list(faults.values()) or rare
    if ranked and ranked[0].probability >= _LEAST_PROBABILITY:
        return [ranked[0]._replace(kind="rare", suggested=None)]
    return [Finding(row, "rare")]


def reason_of(findings: Iterable[Finding]) -> str:
    """A row's findings, in one text."""
    reasons = list(dict.fromkeys(finding.reason for finding in findings))
    # Without its reason, `fix` would change only one cell of a swap.
    swaps = [reason for reason in reasons[MOST_CELLS_NAMED:] if SWAPPED in reason]
    return ". ".join(reasons[:MOST_CELLS_NAMED] + swaps) or UNSCORED


def probably(suggested: str | None) -> str:
    """The end of a reason that offers this correction, if there is one."""
    return f"; probably {suggested}" if suggested else ""
