"""Columns that each look as before, but no longer go together."""

from collections.abc import Iterator

import numpy as np

from oddrows.arrays import Bools
from oddrows.methods.drift.regressions import PairedFeatures
from oddrows.methods.subsets import present
from oddrows.monitoring.comparison import FileComparison
from oddrows.monitoring.problems.problem import Problem
from oddrows.text import listed

# A residual is large past the history's 95% quantile, and at least past the first of these. Where
# that quantile passes the second, the column is not predictable. Both are in standard deviations.
_LEAST_LIMIT, _MOST_LIMIT = 0.25, 1.0
_LEAST_SHARE, _LEAST_SHARE_IF_DRIFTING = 0.3, 0.6  # of new rows with large residuals
_FEWEST_ROWS, _FEWEST_LEVELS = 10, 10
_MOST_PARTNERS, _MOST_PROBLEMS = 3, 3
_MOVED = 0.3  # in `ComparedColumn.distance`
_DRIFT_DEVIATIONS = 3


def regression_problems(comparison: FileComparison) -> Iterator[Problem]:
    """Each is yielded before the next is sought, so that the caller can set its columns aside."""
    for _ in range(_MOST_PROBLEMS):
        features = _without_seasonal(comparison, comparison.features())
        if not (broken := _broken(comparison, features)):
            return
        # The faulty one is the column without which the others agree again, or that moved most.
        worst = sorted(broken, key=lambda j: -broken[j][1].mean())[: 2 * _MOST_PARTNERS]
        faulty = min(
            worst,
            key=lambda j: (
                len(_broken(comparison, features.without(j))),
                -comparison.columns[j].distance,
            ),
        )
        column, partners = comparison.columns[faulty], _partners(comparison, features, faulty)
        message = (
            f"{column.shown_name} no longer goes with {listed(partners)} as it did. It is far "
            f"from what the rest of the row predicts in {comparison.shares(*broken[faulty])}."
        )
        yield Problem("relation", (column.name, *partners), message)


def _without_seasonal(comparison: FileComparison, features: PairedFeatures) -> PairedFeatures:
    """A relation is known only where the history has been, and a drifting column may leave that."""
    moved = (each for each in comparison.sound if each.is_measured and each.distance > _MOVED)
    if any(comparison.drifts_in_history(column) for column in moved if not column.follows_in_time):
        return features.without(*features.column_indices)
    return features


def _broken(comparison: FileComparison, features: PairedFeatures) -> dict[int, tuple[Bools, Bools]]:
    """For each column that used to be predictable and is not now: its rows with large residuals."""
    if len(features.column_indices) < 2:
        return {}
    broken = {}
    earlier, later, _ = features.all_residuals()
    for j, before, after in zip(features.column_indices, earlier.T, later.T, strict=True):
        column, n = comparison.columns[j], len(present(after))
        if not column.is_measured or n < _FEWEST_ROWS:
            continue
        limit = max(np.quantile(np.abs(present(before)), 0.95), _LEAST_LIMIT)
        was_large, is_large = np.abs(before) > limit, np.abs(after) > limit
        if limit > _MOST_LIMIT or is_large.sum() < _LEAST_SHARE * n:
            continue
        # A relation that drifted within the history may have drifted further.
        drift = _DRIFT_DEVIATIONS * np.sqrt(comparison.tests.drift(before).variance)
        is_large = np.abs(after - np.clip(np.nanmedian(after), -drift, drift)) > limit
        least = _LEAST_SHARE_IF_DRIFTING if comparison.drifts_in_history(column) else _LEAST_SHARE
        if is_large.sum() < least * n:
            continue
        has_many_levels = len(column.levels) >= _FEWEST_LEVELS
        if has_many_levels and comparison.tests.share_rose(
            was_large + 0 * before, is_large.sum(), n
        ):
            broken[int(j)] = was_large, is_large
    return broken


def _partners(comparison: FileComparison, features: PairedFeatures, j: int) -> list[str]:
    coefficients = features.all_residuals()[2][:, features.column_indices.tolist().index(j)]
    weights = np.bincount(features.column_indices, coefficients**2)
    leading = np.argsort(-weights)[:_MOST_PARTNERS]
    return [comparison.columns[k].name for k in leading if weights[k] >= 0.1 * weights.max()]
