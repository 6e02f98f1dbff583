"""The columns that a scan adds to the user's table."""

from __future__ import annotations

from typing import Any

import numpy as np
import polars as pl

from oddrows.results import Findings


def result_columns(findings: Findings, explain_all: bool) -> dict[str, Any]:
    """Score, flag and reason for each row; then the label check's columns, if it ran."""
    explained = np.flatnonzero(findings.is_outlier | np.isnan(findings.scores) | explain_all)
    reasons = pl.repeat("", len(findings.scores), eager=True)
    if len(explained):
        reasons = reasons.scatter(explained, findings.reasons_for(explained))
    columns = {
        "outlier_score": findings.scores,
        "is_outlier": findings.is_outlier,
        "reason": reasons,
    }
    if findings.suggested_labels is not None:
        details = findings.assessment.details
        columns["suggested_label"] = findings.suggested_labels
        columns |= {name: details[name] for name in ("label_score", "cell_score")}
    return columns
