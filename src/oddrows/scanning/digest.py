"""A bounded stand-in for a table that passes by in batches: its worst rows and a uniform sample."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from oddrows.arrays import Ints
from oddrows.detectors.core.assessment import Assessment
from oddrows.explain.causes import Tally
from oddrows.methods.sampling import split_mix
from oddrows.monitoring.summary import FileSummary
from oddrows.results import Results
from oddrows.table.table import Table

F = TypeVar("F", bound=Results)

MOST_WORST_ROWS = 2_000
MOST_SAMPLED_ROWS = 5_000


def digest(parts: Sequence[F]) -> F:
    """Merge results on separate rows of one table, in order, each whole or itself a digest.

    The result is the same however the table was split.
    """
    merged = _concatenate(parts) if len(parts) > 1 else parts[0]
    faults, known = merged.fault_tally, merged.known_faults
    worst = merged.ranking[:MOST_WORST_ROWS]
    kept = np.union1d(worst, uniform_sample(merged.positions))
    # The worst rows stand for themselves, and the other sampled rows share all the rest.
    rest_weight = (merged.n_rows - len(worst)) / max(1, len(kept) - len(worst))
    return replace(
        merged,
        rows=merged.rows.take(kept),
        assessment=merged.assessment.take(kept),
        labels=None if merged.labels is None else merged.labels[kept],
        positions=merged.positions[kept],
        faults_of_all=faults,
        known_findings={},
        is_fine=None if merged.is_fine is None else merged.is_fine[kept],
        known_faults={row: known[row] for row in merged.positions[kept].tolist() if row in known},
        weights=np.where(np.isin(kept, worst), 1.0, rest_weight),
    )


def uniform_sample(positions: Ints) -> Ints:
    """Indices of the same rows, whether `positions` are those of a whole table or its digest."""
    n_sampled = min(MOST_SAMPLED_ROWS, len(positions))
    return np.sort(np.argpartition(split_mix(positions), n_sampled - 1)[:n_sampled])


def _concatenate(parts: Sequence[F]) -> F:
    first = parts[0]
    marks = [part.is_fine for part in parts if part.is_fine is not None]
    labels = [part.labels for part in parts if part.labels is not None]
    summaries = [part.file_summary for part in parts if part.file_summary]
    return replace(
        first,
        file_summary=FileSummary.merge(summaries) if summaries else None,
        rows=Table.concat([part.rows for part in parts]),
        assessment=Assessment.concat([part.assessment for part in parts]),
        faults_of_all=Tally.total([part.fault_tally for part in parts]),
        known_faults={k: v for part in parts for k, v in part.known_faults.items()},
        labels=np.concatenate(labels) if labels else None,
        positions=np.concatenate([part.positions for part in parts]),
        n_rows=sum(part.n_rows for part in parts),
        n_flagged=sum(part.n_flagged for part in parts),
        is_fine=np.concatenate(marks) if marks else None,
        n_marked_fine=sum(part.n_marked_fine for part in parts),
        n_unscored=sum(part.n_unscored for part in parts),
        n_unlabelled=sum(part.n_unlabelled for part in parts),
        file_notes=tuple(dict.fromkeys(note for part in parts for note in part.file_notes)),
    )
