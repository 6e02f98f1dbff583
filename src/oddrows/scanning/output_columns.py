"""The columns that a scan adds to the user's table."""

from __future__ import annotations

from typing import Any

import numpy as np
import polars as pl

from oddrows.results import Results


def result_columns(results: Results, explain_all: bool) -> dict[str, Any]:
    """Score, flag and reason for each row; then the label check's columns, if it ran."""
    explained = np.flatnonzero(results.is_outlier | np.isnan(results.scores) | explain_all)
    reasons = pl.repeat("", len(results.scores), eager=True)
    if len(explained):
        reasons = reasons.scatter(explained, results.reasons_for(explained))
    columns = {
        "outlier_score": results.scores,
        "is_outlier": results.is_outlier,
        "reason": reasons,
    }
    if results.suggested_labels is not None:
        details = results.assessment.details
        columns["suggested_label"] = results.suggested_labels
        columns |= {name: details[name] for name in ("label_score", "cell_score")}
    return columns
