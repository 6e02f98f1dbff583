"""Findings counted by what they share. The counts for parts of a table add up."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from oddrows.conventions.output_names import FINDING_KINDS, FindingKind
from oddrows.explain.findings import Finding


class Cause(NamedTuple):
    n_rows: int
    #: The finding in its highest-scoring row, and that score.
    worst: Finding
    score: float


class Tally(NamedTuple):
    #: Worst first: errors, then labels, then rare rows, each by score.
    causes: list[Cause]
    #: How many rows have a leading finding of each kind.
    n_rows: Counter[FindingKind]

    @classmethod
    def of(cls, rows: Sequence[Sequence[Finding]], scores: Iterable[float]) -> Tally:
        """From each flagged row's findings and score."""
        causes = (
            (1, finding, -math.inf if math.isnan(score) else score)
            for findings, score in zip(rows, scores, strict=True)
            for finding in {found.cause: found for found in reversed(findings)}.values()
        )
        return cls(_merged(causes), Counter(findings[0].kind for findings in rows if findings))

    @classmethod
    def total(cls, parts: Sequence[Tally]) -> Tally:
        causes = _merged(cause for part in parts for cause in part.causes)
        return cls(causes, sum((part.n_rows for part in parts), Counter()))


def _merged(causes: Iterable[tuple[int, Finding, float]]) -> list[Cause]:
    worst: dict[tuple[str, str], tuple[Finding, float]] = {}
    counts: Counter[tuple[str, str]] = Counter()
    for n_rows, finding, score in causes:
        key = finding.kind, finding.cause
        counts[key] += n_rows
        known, known_score = worst.setdefault(key, (finding, score))
        if (score, known.row) > (known_score, finding.row):
            worst[key] = finding, score
    merged = (Cause(counts[key], *worst[key]) for key in worst)
    return sorted(merged, key=lambda c: (FINDING_KINDS.index(c.worst.kind), -c.score, c.worst.row))
