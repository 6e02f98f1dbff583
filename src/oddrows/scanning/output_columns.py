"""The columns of results that are added to the user's table."""

import re
from typing import Any

import numpy as np
import polars as pl

from oddrows.arrays import Ints
from oddrows.conventions.output_names import (
    FINE,
    IS_OUTLIER,
    KIND,
    REASON,
    SCORE,
    SUGGESTED_VALUE,
    SUSPECT_COLUMN,
    VERDICT,
)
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
        SCORE: results.scores,
        IS_OUTLIER: results.is_outlier,
        REASON: reasons,
        **results.method_columns,
        KIND: column(flagged, [finding.kind for finding in leading]),
        SUSPECT_COLUMN: column(flagged, [finding.column for finding in leading]),
        SUGGESTED_VALUE: column(flagged, [_as_in_file(results, f.suggested) for f in leading]),
    }
    if results.is_fine is not None:
        passed = np.flatnonzero(results.is_fine)
        columns[VERDICT] = column(passed, [FINE] * len(passed))
    return columns


def _as_in_file(results: Results, value: str | None) -> str | None:
    """Where numbers have a decimal comma, a spreadsheet would take 1.5 for a date."""
    style = results.rows.style
    has_comma = style and style.decimal == "," and re.fullmatch(r"-?\d+\.\d+", value or "")
    return value.replace(".", ",") if value and has_comma else value


def with_lines(frame: pl.DataFrame, table: Table, indices: Ints) -> pl.DataFrame:
    """For a file, a last column with the line or sheet row that an editor shows."""
    return frame if table.lines is None else frame.with_columns(line=table.lines[indices])
