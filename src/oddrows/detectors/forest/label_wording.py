"""The label check's notes, and its findings on cells."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from oddrows.arrays import Floats
from oddrows.explain.evidence import Evidence
from oddrows.explain.findings import Finding
from oddrows.explain.sentences import SimilarRowSentences
from oddrows.methods.labels.model import LabelModel
from oddrows.preprocess.columns import UNSEEN, Column


def describe_noise(model: LabelModel, classes: NDArray[Any]) -> list[str]:
    """Notes on how far the labels can be judged, and on each block of wrong ones."""
    notes = [
        f"About {rate:.0%} of the rows that look like {classes[true]} are labelled "
        f"{classes[given]}, which suggests one cause."
        for true, given, rate in model.blocks.listed()
    ]
    if model.is_overlapping and model.noise:
        notes.append(
            "The classes overlap, as they do for an outcome, so only the labels that are plainly "
            "out of place are called wrong."
        )
    elif model.is_overlapping and not notes:
        notes.append(
            "The classes overlap, as they do for an outcome. A wrong label cannot be told from an "
            "unlikely one, so no label is called wrong; only cells are checked."
        )
    elif not model.noise and not notes:
        notes.append(
            "The columns do not predict the labels better than chance, so no label is called "
            "wrong; only cells are checked."
        )
    return notes


def error_findings(
    worded: list[Finding],
    log_odds: Floats,
    columns: tuple[Column, ...],
    values: Floats,
    evidence: Evidence,
) -> list[Finding]:
    """The cell model's `worded` findings, at these n x M log odds. `values` end in the class.

    A probable error that it has no words for, which only the closest rows show, quotes those rows.
    """
    places = {column.name: j for j, column in enumerate(columns)}
    cells = [(finding.row, places[str(finding.column)]) for finding in worded]
    findings = [
        finding._replace(probability=float(expit(log_odds[cell])))
        for finding, cell in zip(worded, cells, strict=True)
    ]
    sentences = SimilarRowSentences(columns, values[:, :-1], evidence, lambda i, j: "")
    # An unseen category may only be new, and is told as rare.
    is_error = (log_odds > 0) & ~((values[:, :-1] == UNSEEN) & [c.is_categorical for c in columns])
    for i, j in sorted({*map(tuple, np.argwhere(is_error).tolist())} - {*cells}):
        name, reason = columns[j].name, sentences.clause(i, j)
        cause = f"{name} is unlike that of similar rows"
        findings.append(Finding(i, "error", name, float(expit(log_odds[i, j])), cause, reason))
    return findings
