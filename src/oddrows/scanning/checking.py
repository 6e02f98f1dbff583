"""From a scored file to one verdict on it."""

from collections.abc import Iterator, Sequence
from typing import Any

from oddrows.checks.later_dates import LaterDates
from oddrows.checks.named_cells import NamedCells
from oddrows.checks.rules.rule import Rule
from oddrows.checks.text.check import TextCheck
from oddrows.detectors.core.detector import Detector
from oddrows.errors import NoRowsError
from oddrows.io.read.sources import input_paths
from oddrows.monitoring.comparison import FileComparison
from oddrows.monitoring.history import History
from oddrows.monitoring.notes import column_notes
from oddrows.monitoring.problems.columns import column_problems
from oddrows.monitoring.problems.duplicates import duplicate_problem
from oddrows.monitoring.problems.problem import Problem
from oddrows.monitoring.problems.ranges import far_future_dates
from oddrows.monitoring.problems.relations import (
    dependency_problems,
    equation_problems,
    gap_problems,
)
from oddrows.monitoring.problems.rules import broken_rules
from oddrows.monitoring.summary import FileSummariser, FileSummary, WidthError
from oddrows.preprocess.copies import is_first_copy
from oddrows.preprocess.left_out import UNWANTED
from oddrows.results import Results
from oddrows.review.verdicts import Review, paths_of
from oddrows.scanning.digest import uniform_sample
from oddrows.scanning.row_problems import row_problems
from oddrows.scanning.scoring import Scorer
from oddrows.scanning.unchecked import added_columns, unchecked_notes
from oddrows.scanning.verdict import Verdict
from oddrows.table.options import ReadOptions
from oddrows.text import listed, percent

_NOTABLE_SHARE = 0.05
_ALL_FINE = "Every row is marked fine, so none was checked."


def summariser_for(detector: Detector, rules: Sequence[str] = ()) -> FileSummariser:
    own = _rules_of(detector)
    more = (rule for rule in dict.fromkeys(rules) if rule not in {kept.text for kept in own})
    return FileSummariser(detector.encoder_, own, tuple(more))


def check_file(
    runner: Any,
    data: Any,
    detector: Detector,
    rules: Sequence[str],
    reading: ReadOptions,
    reviews: tuple[Review, ...] = (),
) -> Verdict:
    """`runner` scores the file, in this process or on a cluster."""
    scorer = Scorer(
        detector, reviews=reviews, summariser=summariser_for(detector, rules), is_check=True
    )
    try:
        verdict = verdict_on(runner.score(data, scorer, reading, None))
    except NoRowsError as error:
        verdict = _refused(Problem("empty", (), str(error)))
    except WidthError as error:
        verdict = _refused(Problem("missing", (), str(error)))
    verdict.inputs = (*input_paths(data), *paths_of(reviews))
    return verdict


def _refused(problem: Problem) -> Verdict:
    return Verdict(problems=[problem], notes=[], source="the file")


def verdict_on(results: Results) -> Verdict:
    """For results that were scored with a `FileSummariser`."""
    detector, summary, n_rows = results.detector, results.file_summary, results.n_rows
    assert summary is not None
    history, sampled = _history_of(detector), uniform_sample(results.positions)
    n_unreviewed = n_rows
    if results.is_fine is not None:
        is_fine = results.is_fine[sampled]
        sampled, n_unreviewed = sampled[~is_fine], round(n_rows * (1 - is_fine.mean()))
    if not len(sampled):
        return Verdict(problems=[], notes=[_ALL_FINE], source=results.source, n_rows=n_rows)
    repeated = _duplicates(results, summary, history, is_intact=False)
    if repeated and not repeated.columns:  # copies would make chance differences look surer
        sampled = sampled[is_first_copy(results.rows.take(sampled))]
    sample = NamedCells(results.rows.take(sampled), detector.encoder_)
    comparison = FileComparison.of(history, sample, n_unreviewed, set(summary.absent))

    problems = list(_missing(results, summary))
    problems += column_problems(comparison, _learnt_relations(detector, comparison, sample))
    if all(problem.kind in ("rescaled", "shifted", "swapped") for problem in problems):
        repeated = repeated or _duplicates(results, summary, history, is_intact=True)
    if repeated and comparison.faulty.isdisjoint(repeated.columns):
        problems.insert(0, repeated)
    broken, on_rules = broken_rules(comparison, summary, _rules_of(detector), n_rows)
    problems += broken
    notes = [*results.file_notes, *on_rules]
    problems += far_future_dates(comparison, summary)
    problems += row_problems(results, sampled, history, comparison, problems)
    usual = detector.is_outlier_.mean()
    if not problems and results.n_flagged >= max(_NOTABLE_SHARE, 2 * usual) * n_rows + 1:
        flagged = f"{results.n_flagged:,} of {n_rows:,} rows"
        notes.append(f"{flagged} stand out, against {percent(usual)} of the history.")
    notes += [*column_notes(comparison), *unchecked_notes(results, comparison)]
    return Verdict(
        problems=problems,
        notes=notes,
        source=results.source,
        n_rows=n_rows,
        n_flagged=results.n_flagged,
        comparison=comparison,
    )


def _rules_of(detector: Detector) -> tuple[Rule, ...]:
    return tuple(check for check in detector.checks_ if isinstance(check, Rule))


def _history_of(detector: Detector) -> History:
    n_rows, background = len(detector.outlier_scores_), detector.background_
    return detector.table_history_ or History.of_sample(
        n_rows, background.positions, background.values
    )


def _learnt_relations(
    detector: Detector, comparison: FileComparison, sample: NamedCells
) -> Iterator[Problem]:
    encoder = detector.encoder_
    yield from equation_problems(comparison, getattr(detector, "_relations", ()), encoder.columns)
    for check in detector.checks_:
        if isinstance(check, LaterDates):
            yield from gap_problems(comparison, check.gaps, encoder.columns)
        if isinstance(check, TextCheck) and check.dependencies:
            yield from dependency_problems(comparison, check.dependencies, sample)


def _missing(results: Results, summary: FileSummary) -> Iterator[Problem]:
    encoder = results.detector.encoder_
    needed = {name for rule in _rules_of(results.detector) for name in rule.names}
    names = [n for n in summary.absent if n in needed or encoder.left_out.get(n) not in UNWANTED]
    if names:
        message = f"The file lacks {'a column' if len(names) == 1 else 'columns'}: {listed(names)}."
        if added := added_columns(results):
            message += f" It has {listed(added)}, which the history lacks."
        yield Problem("missing", tuple(names), message)


def _duplicates(
    results: Results, summary: FileSummary, history: History, is_intact: bool
) -> Problem | None:
    # A history that is a sample of a longer table has lost most of that table's repeats.
    drawn = results.detector.sample_positions_
    growth = max(results.n_rows, 0 if drawn is None else drawn.max()) / history.n_rows
    repeats = {name: hashes.repeats for name, hashes in summary.hashes.items()}
    return duplicate_problem(history.repeats, repeats, growth, results.n_rows, is_intact)
