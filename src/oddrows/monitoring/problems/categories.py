"""Categories that the history lacks, in more rows than it would lead one to expect."""

import numpy as np

from oddrows.arrays import Floats
from oddrows.conventions.names import may_differ_by_file
from oddrows.methods.subsets import present
from oddrows.monitoring.column import FEW_LEVELS, ComparedColumn
from oddrows.monitoring.comparison import FileComparison
from oddrows.monitoring.problems.effect_sizes import LARGE_SHARE, MEDIUM_SHARE, rise_matters
from oddrows.monitoring.problems.problem import Problem


def new_category_problem(column: ComparedColumn, comparison: FileComparison) -> Problem | None:
    if not (column.fitted and (after := column.is_new_category).sum() > 1):
        return None
    # Good and Turing's estimate, or what the history's own last rows brought.
    counts = np.array(column.fitted.counts)
    expected = np.sum(counts == 1) / counts.sum()
    if len(counts) > FEW_LEVELS:
        expected = max(expected, column.new_category_share)
    # Rows come in runs of one category where the history is sorted, and a run counts once.
    run_length = 1 / max(_change_rate(column.before), 1 / comparison.before.n_sampled)
    n = max(1, round(len(after) / run_length)) if len(counts) > FEW_LEVELS else len(after)
    is_significant = comparison.tests.exceeds(expected, counts.sum(), round(n * after.mean()), n)
    is_open_list = (expected >= LARGE_SHARE and run_length > 2) or may_differ_by_file(column.name)
    matters = rise_matters(expected, after.mean()) and after.mean() >= MEDIUM_SHARE
    if is_open_list or not (is_significant and matters):
        return None
    words = {column.cell(row).strip().lower() for row in np.flatnonzero(after).tolist()}
    what = "a category" if len(words) == 1 else "categories"
    message = f"{column.shown_name} has {what} that the history lacks in {comparison.rows(after)}"
    return Problem("new_category", (column.name,), f"{message}: {column.examples(after)}.")


def _change_rate(codes: Floats) -> float:
    """How often a row's category differs from the one above, as a share of how often by chance."""
    known = present(codes)
    shares = np.unique(known, return_counts=True)[1] / max(len(known), 1)
    by_chance = 1 - shares @ shares
    return min(float(np.mean(np.diff(known) != 0) / by_chance), 1.0) if 0 < by_chance < 1 else 1.0
