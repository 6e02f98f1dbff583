"""Results as columns: those added to the user's table, and the lists of findings and causes."""

import re
from typing import Any

import numpy as np
import polars as pl

from oddrows.arrays import Ints
from oddrows.results import Results
from oddrows.table.table import Table


def output_columns(results: Results, explain_all: bool) -> dict[str, Any]:
    """Score, flag and reason; the method's own columns; and each row's leading finding."""
    explained = np.flatnonzero(results.is_outlier | np.isnan(results.scores) | explain_all)
    reasons = pl.repeat("", len(results.scores), eager=True)
    if len(explained):
        reasons = reasons.scatter(explained, results.reasons_for(explained))
    flagged = np.flatnonzero(results.is_outlier)
    leading = [findings[0] for findings in results.findings_for(flagged)]

    def column(rows: Ints, texts: list[str | None]) -> pl.Series:
        blank = pl.repeat(None, len(results.scores), dtype=pl.String, eager=True)
        return blank.scatter(rows, pl.Series(texts, dtype=pl.String)) if texts else blank

    columns = {
        "outlier_score": results.scores,
        "is_outlier": results.is_outlier,
        "reason": reasons,
        **results.method_columns,
        "outlier_kind": column(flagged, [finding.kind for finding in leading]),
        "suspect_column": column(flagged, [finding.column for finding in leading]),
        "suggested_value": column(flagged, [_as_in_file(results, f.suggested) for f in leading]),
    }
    if results.is_fine is not None:
        passed = np.flatnonzero(results.is_fine)
        columns["verdict"] = column(passed, ["fine"] * len(passed))
    return columns


def _as_in_file(results: Results, value: str | None) -> str | None:
    """Where numbers have a decimal comma, a spreadsheet would take 1.5 for a date."""
    style = results.rows.style
    has_comma = style and style.decimal == "," and re.fullmatch(r"-?\d+\.\d+", value or "")
    return value.replace(".", ",") if value and has_comma else value


def findings_frame(results: Results) -> pl.DataFrame:
    flagged = results.flagged
    by_row = zip(flagged.tolist(), results.findings_for(flagged), strict=True)
    pairs = [(index, finding) for index, findings in by_row for finding in findings]
    lines = [
        (
            f.row,
            f.kind,
            f.column,
            value,
            f.suggested,
            f.probability,
            f.cause,
            f.reason,
            f.expected or f.suggested,
        )
        for (_, f), value in zip(pairs, results.cell_texts(pairs), strict=True)
    ]
    names = ["row", "kind", "column", "value", "suggested", "probability", "cause", "reason"]
    found = _frame(lines, [*names, "expected"])
    return with_lines(found, results.rows, np.searchsorted(results.positions, found["row"]))


def causes_frame(results: Results) -> pl.DataFrame:
    lines = [(f.cause, f.kind, n, f.row, f.column, f.reason) for n, f, _ in results.tally.causes]
    return _frame(lines, ["cause", "kind", "n_rows", "row", "column", "reason"])


def with_lines(frame: pl.DataFrame, table: Table, indices: Ints) -> pl.DataFrame:
    """For a file, a last column with the line or sheet row that an editor shows."""
    return frame if table.lines is None else frame.with_columns(line=table.lines[indices])


def _frame(lines: list[Any], names: list[str]) -> pl.DataFrame:
    numbers = {"row": pl.Int64, "n_rows": pl.Int64, "probability": pl.Float64}
    schema = {name: numbers.get(name, pl.String) for name in names}
    return pl.DataFrame(lines, schema, orient="row").fill_nan(None)
