"""What a file's flagged rows say of it, beyond what its columns have shown."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from oddrows.arrays import Ints
from oddrows.checks.file.comparison import Comparison
from oddrows.checks.file.content import unseen
from oddrows.checks.file.history import History
from oddrows.checks.file.notes import has_drifted, has_moved_on
from oddrows.checks.file.problem import Problem, percent
from oddrows.checks.file.summary import with_blank_columns
from oddrows.checks.rules.rule import RULE_CAUSE
from oddrows.explain.findings import Finding
from oddrows.preprocess.identifiers import IDENTIFIER
from oddrows.results import Results
from oddrows.text import counted, listed

_LEAST_SHARE, _MANY_TIMES = 0.05, 5
_MOST_EXPLAINED, _MOST_WORST = 300, 30
_SURE = 0.9999
_MOST_CELL_PROBLEMS, _MOST_COLUMNS = 3, 3


def row_problems(
    results: Results,
    sampled: Ints,
    history: History,
    comparison: Comparison,
    known: Sequence[Problem],
) -> Iterator[Problem]:
    """Rows are scored again without the columns whose change is already told, or is ordinary."""
    if not results.n_flagged:
        return
    aside = _set_aside(results, comparison, known)
    held = results
    if blanked := [
        pair.table.names[pair.position] for pair in comparison.pairs if pair.name in aside
    ]:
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
    if len(flagged) >= max(2, _LEAST_SHARE * len(sampled)):
        explained = flagged[:: 1 + len(flagged) // _MOST_EXPLAINED]
        # Where the history itself drifts, new rows are bound to be of kinds that it lacks.
        drifting = {pair.name for pair in comparison.pairs if comparison.drifts(pair)}
        findings = [
            f for f in findings_in(explained) if f.kind != "rare" or f.column not in drifting
        ]
        count = round(len(flagged) * len(findings) / len(explained))
        if _is_excess(results, history, comparison, count):
            yield _excess(results, comparison, count, findings)
            return
    certain = np.flatnonzero(held.assessment.has_stray_cell & held.is_outlier)[:_MOST_EXPLAINED]
    yield from _wrong_cells(results, findings_in(np.union1d(certain, held.flagged[:_MOST_WORST])))


def _set_aside(results: Results, comparison: Comparison, known: Sequence[Problem]) -> set[str]:
    aside = {name for problem in known if problem.kind != "rule" for name in problem.columns}
    if any(problem.kind == "duplicates" for problem in known):
        left_out = results.detector.left_out_
        aside |= {name for name, reason in left_out.items() if reason == IDENTIFIER}
    for pair in comparison.sound:
        if has_moved_on(pair):
            # A model from version 1 scores a later month as it stands.
            is_ordinary = not (pair.column and pair.column.future)
        else:
            has_new = pair.is_categorical and unseen(pair).mean() >= _LEAST_SHARE
            is_ordinary = bool(has_new or (pair.column and has_drifted(pair, comparison)))
        if is_ordinary:
            aside.add(pair.name)
    return aside


def _is_excess(results: Results, history: History, comparison: Comparison, count: int) -> bool:
    detector, n = results.detector, comparison.after.n_sampled
    usual = detector.is_outlier_.mean()
    if count < max(_LEAST_SHARE, min(_MANY_TIMES * usual, usual + 0.25)) * n:
        return False
    # Some methods fit their training rows better than fresh ones.
    fresh = np.mean(detector._calibration > detector.threshold_)
    return (
        comparison.baseline.share_rose(detector.is_outlier_[history.positions], count, n)
        and comparison.baseline.exceeds(max(fresh, usual), history.n_rows, count, n)
        and count >= min(_MANY_TIMES * fresh, fresh + 0.25) * n
    )


def _excess(
    results: Results, comparison: Comparison, count: int, findings: list[Finding]
) -> Problem:
    blamed = Counter(finding.column for finding in findings if finding.column)
    columns = [name for name, n in blamed.most_common(_MOST_COLUMNS) if n >= len(findings) / 5]
    usual = results.detector.is_outlier_.mean()
    example = next((f for f in findings if f.column in columns[:1]), findings[0])
    message = (
        f"Far more rows stand out than before: {comparison.after.rows(count)}, against "
        f"{percent(usual)} of the history{f', mostly for {listed(columns)}' if columns else ''}. "
        f"Row {example.row}: {example.reason}."
    )
    return Problem("outliers", tuple(columns), message)


def _wrong_cells(results: Results, findings: list[Finding]) -> Iterator[Problem]:
    """Cells that are surely wrong, in a file whose history had none like them."""
    scores = dict(zip(results.positions.tolist(), results.scores.tolist(), strict=True))
    history = results.detector.assessment_
    by_column: dict[str, list[Finding]] = {}
    for finding in sorted(findings, key=lambda finding: finding.row):
        if finding.kind != "error" or finding.column is None or not finding.probability >= _SURE:
            continue
        is_certain = finding.probability == 1 and not history.has_stray_cell.any()
        is_extreme = scores[finding.row] > 2 * np.nanmax(history.scores)
        if is_certain or is_extreme:
            by_column.setdefault(finding.column, []).append(finding)
    for column, (first, *others) in list(by_column.items())[:_MOST_CELL_PROBLEMS]:
        more = f" Also wrong there: {counted(len(others), 'more row')}." if others else ""
        yield Problem("cell", (column,), f"Row {first.row}: {first.reason}.{more}")
