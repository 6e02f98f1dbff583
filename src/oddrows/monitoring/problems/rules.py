"""The user's rules that a file breaks."""

from collections.abc import Sequence

from oddrows.checks.rules.rule import Rule
from oddrows.monitoring.comparison import FileComparison
from oddrows.monitoring.problems.problem import Problem
from oddrows.monitoring.summary import FileSummary
from oddrows.text import counted, percent, printable


def broken_rules(
    comparison: FileComparison, summary: FileSummary, fitted: Sequence[Rule], n_rows: int
) -> tuple[list[Problem], list[str]]:
    """Problems and notes. It is a note if the history broke it as often, or a column is faulty."""
    n_before = comparison.before.n_rows
    shares = {rule.text: rule.n_broken / n_before for rule in fitted}
    problems, notes = [], []
    for text, (names, count, row, cells) in summary.broken.items():
        share = shares.get(text, 0)
        usually = f", against {percent(share)} of the history" if share else ""
        message = (
            f"The rule {printable(text)} is broken in {count:,} of "
            f"{counted(n_rows, 'row')}{usually}. In row {row}, {cells}."
        )
        is_more = not share or (
            count > 2 * share * n_rows and comparison.tests.exceeds(share, n_before, count, n_rows)
        )
        if is_more and comparison.faulty.union(summary.absent).isdisjoint(names):
            problems.append(Problem("rule", names, message))
        else:
            notes.append(message)
    return problems, notes
