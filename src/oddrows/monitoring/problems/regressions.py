"""Columns that each look as before, but no longer go together."""

from collections.abc import Iterator

import numpy as np

from oddrows.arrays import Bools
from oddrows.methods.drift.regressions import PairedFeatures
from oddrows.methods.subsets import present
from oddrows.monitoring.comparison import FileComparison
from oddrows.monitoring.problems.problem import Problem
from oddrows.text import listed

# In standard deviations of the column: the widest miss that the history may have in 19 rows of 20,
_LOOSEST = 1.0
# and the smallest that counts.
_SMALLEST_MISS = 0.25
_LEAST_SHARE, _LEAST_SHARE_IF_DRIFTING = 0.3, 0.6
_FEWEST_ROWS, _FEWEST_LEVELS = 10, 10
_MOST_PARTNERS, _MOST_PROBLEMS = 3, 3
_MOVED = 0.3
_DRIFT_DEVIATIONS = 3


def regression_problems(comparison: FileComparison) -> Iterator[Problem]:
    """Each is yielded before the next is sought, so that the caller can set its columns aside."""
    for _ in range(_MOST_PROBLEMS):
        features = _without_seasonal(comparison, comparison.features())
        if not (broken := _broken(comparison, features)):
            return
        # The culprit is the column without which the others agree again, or that moved most.
        worst = sorted(broken, key=lambda j: -broken[j][1].mean())[: 2 * _MOST_PARTNERS]
        culprit = min(
            worst,
            key=lambda j: (
                len(_broken(comparison, features.without(j))),
                -comparison.columns[j].distance,
            ),
        )
        column, partners = comparison.columns[culprit], _partners(comparison, features, culprit)
        message = (
            f"{column.label} no longer goes with {listed(partners)} as it did. It is far from what "
            f"the rest of the row predicts in {comparison.shares(*broken[culprit])}."
        )
        yield Problem("relation", (column.name, *partners), message)


def _without_seasonal(comparison: FileComparison, features: PairedFeatures) -> PairedFeatures:
    """A relation is known only where the history has been, and a drifting column may leave that."""
    moved = (
        column for column in comparison.sound if column.is_measured and column.distance > _MOVED
    )
    if any(comparison.drifts_in_history(column) for column in moved if not column.follows_in_time):
        return features.without(*features.column_indices)
    return features


def _broken(comparison: FileComparison, features: PairedFeatures) -> dict[int, tuple[Bools, Bools]]:
    """For each column that used to be predictable and is not now, the rows that miss."""
    if len(features.column_indices) < 2:
        return {}
    broken = {}
    residuals_before, residuals_after, _ = features.all_residuals()
    for j, before, after in zip(
        features.column_indices, residuals_before.T, residuals_after.T, strict=True
    ):
        column, n = comparison.columns[j], len(present(after))
        if not column.is_measured or n < _FEWEST_ROWS:
            continue
        limit = max(np.quantile(np.abs(present(before)), 0.95), _SMALLEST_MISS)
        missed, misses = np.abs(before) > limit, np.abs(after) > limit
        if limit > _LOOSEST or misses.sum() < _LEAST_SHARE * n:
            continue
        # Where the relation wandered within the history, it may have wandered on.
        wander = _DRIFT_DEVIATIONS * np.sqrt(comparison.tests.drift(before).variance)
        misses = np.abs(after - np.clip(np.nanmedian(after), -wander, wander)) > limit
        least = _LEAST_SHARE_IF_DRIFTING if comparison.drifts_in_history(column) else _LEAST_SHARE
        if misses.sum() < least * n:
            continue
        is_graded = len(np.unique(present(column.before))) >= _FEWEST_LEVELS
        if is_graded and comparison.tests.share_rose(missed + 0 * before, misses.sum(), n):
            broken[int(j)] = missed, misses
    return broken


def _partners(comparison: FileComparison, features: PairedFeatures, j: int) -> list[str]:
    coefficients = features.all_residuals()[2][:, features.column_indices.tolist().index(j)]
    weights = np.bincount(features.column_indices, coefficients**2)
    leading = np.argsort(-weights)[:_MOST_PARTNERS]
    return [comparison.columns[k].name for k in leading if weights[k] >= 0.1 * weights.max()]
