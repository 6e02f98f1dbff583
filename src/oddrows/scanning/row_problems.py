"""What a file's flagged rows say of it, beyond what its columns have shown."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from oddrows.arrays import Ints
from oddrows.explain.findings import Finding
from oddrows.methods.subsets import spaced
from oddrows.monitoring.comparison import FileComparison
from oddrows.monitoring.history import History
from oddrows.monitoring.problems.problem import Problem
from oddrows.monitoring.summary import with_blank_columns
from oddrows.preprocess.left_out import IDENTIFIER
from oddrows.results import Results
from oddrows.scanning.cell_problems import wrong_cells
from oddrows.text import listed, percent

_LEAST_SHARE, _LARGE_SHARE, _RISE_FACTOR = 0.05, 0.25, 5
_FEWEST_ROWS = 3
_MOST_EXPLAINED, _MOST_WORST = 300, 30
_LIKELY = 0.99
_MOST_COLUMNS = 3


def row_problems(
    results: Results,
    sampled: Ints,
    history: History,
    comparison: FileComparison,
    known: Sequence[Problem],
) -> Iterator[Problem]:
    """Rows are scored again without the columns whose change is already told, or is ordinary."""
    if not results.n_flagged:
        return
    excluded = _excluded_columns(results, comparison, known)
    rescored = _rescored(results, [c.header for c in comparison.columns if c.name in excluded])

    def findings_in(indices: Ints) -> list[Finding]:
        own = (
            [f for f in found if f.column not in excluded and not f.breaks_rule]
            for found in rescored.findings_for(indices)
        )
        return [found[0] for found in own if found]

    flagged = sampled[rescored.is_outlier[sampled]]
    if len(flagged) >= max(_FEWEST_ROWS, _LEAST_SHARE * len(sampled)):
        if comparison.faulty:  # the loss of a column may well be what makes them stand out
            return
        explained = spaced(flagged, _MOST_EXPLAINED)
        # Where the history itself drifts, new rows are bound to be of kinds that it lacks.
        drifting = {
            column.name for column in comparison.columns if comparison.drifts_in_history(column)
        }
        # Without such a column, its drift makes rows look rare in the columns that go with it.
        trusts_rare_rows = drifting.isdisjoint(excluded)
        findings = [
            f
            for f in findings_in(explained)
            if f.probability >= _LIKELY
            or (f.column not in drifting and (trusts_rare_rows or f.kind != "rare"))
        ]
        count = round(len(flagged) * len(findings) / len(explained))
        if _is_excess(results, history, comparison, count):
            yield _excess(results, comparison, count, findings)
            return
    certain = np.flatnonzero(rescored.assessment.has_stray_cell & rescored.is_outlier)[
        :_MOST_EXPLAINED
    ]
    yield from wrong_cells(
        rescored, comparison, findings_in(np.union1d(certain, rescored.flagged[:_MOST_WORST]))
    )


def _rescored(results: Results, blanked: list[str]) -> Results:
    """The results with these columns blank. No row is flagged that was not before."""
    if not blanked:
        return results
    rows = with_blank_columns(results.rows, blanked)
    assessment = results.detector.assess(rows, results.labels, new=results.new)
    assessment = assessment._replace(is_outlier=assessment.is_outlier & results.is_outlier)
    rescored = Results.of(results.detector, rows, assessment, results.labels, label=results.label)
    rescored.positions = results.positions
    return rescored


def _excluded_columns(
    results: Results, comparison: FileComparison, known: Sequence[Problem]
) -> set[str]:
    excluded = {name for problem in known if problem.kind != "rule" for name in problem.columns}
    if any(problem.kind == "duplicates" for problem in known):
        left_out = results.detector.left_out_
        excluded |= {name for name, reason in left_out.items() if reason == IDENTIFIER}
    flags_few = results.n_flagged < _LARGE_SHARE * results.n_rows
    # A category that has grown makes rows rare, but does not make them contradict themselves.
    few_contradict = flags_few or _share_contradictory(results) < _LARGE_SHARE
    for column in comparison.sound:
        if column.has_moved_on:
            # A model from version 1 scores a later month as it stands.
            is_ordinary = not (column.fitted and column.fitted.later_range)
        else:
            has_new = column.is_new_category.mean() >= _LEAST_SHARE
            has_moved = column.fitted is not None and comparison.has_drifted(column)
            # A column that never moved before may not make this many rows stand out.
            is_harmless = few_contradict if column.is_categorical else flags_few
            drift_is_ordinary = is_harmless or comparison.drifts_in_history(column)
            is_ordinary = bool(has_new or (has_moved and drift_is_ordinary))
        if is_ordinary:
            excluded.add(column.name)
    return excluded


def _share_contradictory(results: Results) -> float:
    """The share of all rows that have a wrong cell, or categories that do not go together."""
    categories = {column.name for column in results.detector.columns_ if column.is_categorical}

    def contradicts(finding: Finding) -> bool:
        is_pair = bool(finding.related) and {finding.column, *finding.related} <= categories
        return is_pair or finding.kind == "error"

    found = results.findings_for(spaced(results.flagged, _MOST_EXPLAINED))
    share_of_flagged = np.mean([any(map(contradicts, findings)) for findings in found])
    return float(share_of_flagged * results.n_flagged / results.n_rows)


def _is_excess(results: Results, history: History, comparison: FileComparison, count: int) -> bool:
    detector, n = results.detector, comparison.after.n_sampled
    usual = detector.is_outlier_.mean()
    if count < max(_LEAST_SHARE, min(_RISE_FACTOR * usual, usual + _LARGE_SHARE)) * n:
        return False
    # Some methods fit their training rows better than fresh ones.
    fresh = float(np.mean(detector.calibration_ > detector.threshold_))
    return (
        comparison.tests.share_rose(detector.is_outlier_[history.positions], count, n)
        and comparison.tests.exceeds(max(fresh, usual), history.n_rows, count, n)
        and count >= min(_RISE_FACTOR * fresh, fresh + _LARGE_SHARE) * n
    )


def _excess(
    results: Results, comparison: FileComparison, count: int, findings: list[Finding]
) -> Problem:
    blamed = Counter(finding.column for finding in findings if finding.column)
    names = [name for name, n in blamed.most_common(_MOST_COLUMNS) if n >= len(findings) / 5]
    usual = results.detector.is_outlier_.mean()
    example = next((f for f in findings if f.column in names[:1]), findings[0])
    message = (
        f"Far more rows stand out than before: {comparison.after.rows(count)}, against "
        f"{percent(usual)} of the history{f', mostly for {listed(names)}' if names else ''}. "
        f"Row {example.row}: {example.reason}."
    )
    return Problem("outliers", tuple(names), message)
