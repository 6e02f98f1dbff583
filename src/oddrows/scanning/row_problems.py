"""What a file's flagged rows say of it, beyond what its columns have shown."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from oddrows.arrays import Ints
from oddrows.checks.rules.rule import RULE_CAUSE
from oddrows.explain.findings import Finding
from oddrows.methods.subsets import present, spaced
from oddrows.monitoring.column import ComparedColumn
from oddrows.monitoring.comparison import FileComparison
from oddrows.monitoring.history import History
from oddrows.monitoring.problems.problem import Problem
from oddrows.monitoring.summary import with_blank_columns
from oddrows.preprocess.encoder import read_cells
from oddrows.preprocess.left_out import IDENTIFIER
from oddrows.results import Results
from oddrows.text import counted, listed, percent

_LEAST_SHARE, _LARGE_SHARE, _MANY_TIMES = 0.05, 0.25, 5
_FEWEST_ROWS = 3
_MOST_EXPLAINED, _MOST_WORST = 300, 30
_LIKELY, _SURE = 0.99, 0.9999
# In lengths of the history's whole range: how far outside it a sure error lies, and any wild cell.
_FAR, _WILD, _FEWEST_KNOWN = 3, 100, 30
_MOST_CELL_PROBLEMS, _MOST_COLUMNS = 3, 3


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
    aside = _set_aside(results, comparison, known)
    held = results
    if blanked := [column.header for column in comparison.columns if column.name in aside]:
        rows = with_blank_columns(results.rows, blanked)
        assessment = results.detector.assess(rows, results.labels, new=results.new)
        assessment = assessment._replace(is_outlier=assessment.is_outlier & results.is_outlier)
        held = Results.of(results.detector, rows, assessment, results.labels, label=results.label)
        held.positions = results.positions

    def findings_in(indices: Ints) -> list[Finding]:
        own = (
            [f for f in found if f.column not in aside and not f.cause.startswith(RULE_CAUSE)]
            for found in held.findings_for(indices)
        )
        return [found[0] for found in own if found]

    flagged = sampled[held.is_outlier[sampled]]
    if len(flagged) >= max(_FEWEST_ROWS, _LEAST_SHARE * len(sampled)):
        if comparison.faulty:  # the loss of a column may well be what makes them stand out
            return
        explained = spaced(flagged, _MOST_EXPLAINED)
        # Where the history itself drifts, new rows are bound to be of kinds that it lacks.
        drifting = {
            column.name for column in comparison.columns if comparison.drifts_in_history(column)
        }
        # Once such a column is blanked, a row may be called rare for any of the others.
        is_located = drifting.isdisjoint(aside)
        findings = [
            f
            for f in findings_in(explained)
            if f.probability >= _LIKELY
            or (f.column not in drifting and (is_located or f.kind != "rare"))
        ]
        count = round(len(flagged) * len(findings) / len(explained))
        if _is_excess(results, history, comparison, count):
            yield _excess(results, comparison, count, findings)
            return
    certain = np.flatnonzero(held.assessment.has_stray_cell & held.is_outlier)[:_MOST_EXPLAINED]
    yield from _wrong_cells(
        held, comparison, findings_in(np.union1d(certain, held.flagged[:_MOST_WORST]))
    )


def _set_aside(results: Results, comparison: FileComparison, known: Sequence[Problem]) -> set[str]:
    aside = {name for problem in known if problem.kind != "rule" for name in problem.columns}
    if any(problem.kind == "duplicates" for problem in known):
        left_out = results.detector.left_out_
        aside |= {name for name, reason in left_out.items() if reason == IDENTIFIER}
    is_mild = results.n_flagged < _LARGE_SHARE * results.n_rows
    for column in comparison.sound:
        if column.has_moved_on:
            # A model from version 1 scores a later month as it stands.
            is_ordinary = not (column.fitted and column.fitted.future)
        else:
            has_new = column.is_new_category.mean() >= _LEAST_SHARE
            has_moved = column.fitted is not None and comparison.has_drifted(column)
            # A column that never moved before may not make this many rows stand out.
            is_excused = is_mild or column.is_categorical or comparison.drifts_in_history(column)
            is_ordinary = bool(has_new or (has_moved and is_excused))
        if is_ordinary:
            aside.add(column.name)
    return aside


def _is_excess(results: Results, history: History, comparison: FileComparison, count: int) -> bool:
    detector, n = results.detector, comparison.after.n_sampled
    usual = detector.is_outlier_.mean()
    if count < max(_LEAST_SHARE, min(_MANY_TIMES * usual, usual + _LARGE_SHARE)) * n:
        return False
    # Some methods fit their training rows better than fresh ones.
    fresh = float(np.mean(detector._calibration > detector.threshold_))
    return (
        comparison.tests.share_rose(detector.is_outlier_[history.positions], count, n)
        and comparison.tests.exceeds(max(fresh, usual), history.n_rows, count, n)
        and count >= min(_MANY_TIMES * fresh, fresh + _LARGE_SHARE) * n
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


def _wrong_cells(
    results: Results, comparison: FileComparison, findings: list[Finding]
) -> Iterator[Problem]:
    columns = {column.name: column for column in comparison.columns}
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
    is_sure = finding.kind == "error" and finding.probability >= _SURE
    if column.future and column.future.holds(cell.values)[0]:
        return bool(is_sure and results.assessment.has_stray_cell[index][0])
    outside = max(known.min() - cell.values[0], cell.values[0] - known.max()) / np.ptp(known)
    if outside > (_FAR if is_sure else _WILD):
        return True
    is_worst = results.scores[index][0] > np.nanmax(results.detector.outlier_scores_)
    return bool(is_sure and is_worst and finding.suggested)
