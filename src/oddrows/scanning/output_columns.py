"""Results as columns: those added to the user's table, and the lists of findings and causes."""

from __future__ import annotations

from typing import Any

import numpy as np
import polars as pl

from oddrows.results import Results


def result_columns(results: Results, explain_all: bool) -> dict[str, Any]:
    """Score, flag and reason for each row; then the method's own columns."""
    explained = np.flatnonzero(results.is_outlier | np.isnan(results.scores) | explain_all)
    reasons = pl.repeat("", len(results.scores), eager=True)
    if len(explained):
        reasons = reasons.scatter(explained, results.reasons_for(explained))
    shared = {"outlier_score": results.scores, "is_outlier": results.is_outlier, "reason": reasons}
    return shared | dict(results.method_columns)


def findings_frame(results: Results) -> pl.DataFrame:
    flagged = results.flagged
    lines = [
        (
            f.row,
            f.kind,
            f.column,
            results.cell_text(i, f),
            f.suggested,
            f.probability,
            f.cause,
            f.reason,
        )
        for i, findings in zip(flagged.tolist(), results.findings_for(flagged), strict=True)
        for f in findings
    ]
    names = ["row", "kind", "column", "value", "suggested", "probability", "cause", "reason"]
    return _frame(lines, names)


def causes_frame(results: Results) -> pl.DataFrame:
    lines = [(f.cause, f.kind, n, f.row, f.column, f.reason) for n, f, _ in results.tally.causes]
    return _frame(lines, ["cause", "kind", "n_rows", "row", "column", "reason"])


def _frame(lines: list[Any], names: list[str]) -> pl.DataFrame:
    numbers = {"row": pl.Int64, "n_rows": pl.Int64, "probability": pl.Float64}
    schema = {name: numbers.get(name, pl.String) for name in names}
    return pl.DataFrame(lines, schema, orient="row").fill_nan(None)
