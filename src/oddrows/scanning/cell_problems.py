"""Single cells that are wrong enough to fail a whole file."""

from collections.abc import Iterator

import numpy as np

from oddrows.explain.findings import Finding
from oddrows.methods.subsets import present
from oddrows.monitoring.column import ComparedColumn
from oddrows.monitoring.comparison import FileComparison
from oddrows.monitoring.problems.problem import Problem
from oddrows.preprocess.encoder import read_cells
from oddrows.results import Results
from oddrows.text import counted

_CERTAIN = 0.9999
# How far outside the history's range, in lengths of it, a certain error lies, and any other cell.
_FAR, _EXTREME = 3, 100
_FEWEST_KNOWN, _MOST_CELL_PROBLEMS = 30, 3


def wrong_cells(
    results: Results, comparison: FileComparison, findings: list[Finding]
) -> Iterator[Problem]:
    columns = comparison.by_name
    by_column: dict[str, list[Finding]] = {}
    for finding in sorted(findings, key=lambda finding: finding.row):
        if (column := columns.get(finding.column or "")) and _is_surely_wrong(
            results, column, finding
        ):
            by_column.setdefault(column.name, []).append(finding)
    for name, (first, *others) in list(by_column.items())[:_MOST_CELL_PROBLEMS]:
        more = f" Also wrong there: {counted(len(others), 'more row')}." if others else ""
        yield Problem("cell", (name,), f"Row {first.row}: {first.reason}.{more}")


def _is_surely_wrong(results: Results, column: ComparedColumn, finding: Finding) -> bool:
    """Most tables have a few probable errors, so it takes one like none in the history."""
    if column.fitted is None or not column.is_measured:
        return False
    index = np.flatnonzero(results.positions == finding.row)
    cell = read_cells(results.rows.take(index), column.position, column.fitted)
    if cell.invalid is not None:
        return not column.invalid_before.any()
    known = present(column.before)
    if len(known) < _FEWEST_KNOWN or not np.ptp(known) or cell.values[0] in column.fitted.sentinels:
        return False
    is_sure = finding.kind == "error" and finding.probability >= _CERTAIN
    if column.later_range and column.later_range.holds(cell.values)[0]:
        return bool(is_sure and results.assessment.has_stray_cell[index][0])
    outside = max(known.min() - cell.values[0], cell.values[0] - known.max()) / np.ptp(known)
    if outside > (_FAR if is_sure else _EXTREME):
        return True
    is_worst = results.scores[index][0] > np.nanmax(results.detector.outlier_scores_)
    return bool(is_sure and is_worst and finding.suggested)
