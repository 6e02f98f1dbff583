"""A group of like rows that lies apart from the others, reported as one cause."""

from collections.abc import Sequence

import numpy as np

from oddrows.arrays import Floats
from oddrows.explain.evidence import Evidence
from oddrows.explain.findings import Finding
from oddrows.explain.sentences import span
from oddrows.methods.rarity.far_rows import SeparateGroup
from oddrows.preprocess.columns import Column
from oddrows.text import joined


def add_group_findings(
    evidence: Evidence, groups: Sequence[SeparateGroup], values: Floats, columns: Sequence[Column]
) -> Evidence:
    """For each row that is in a group, that finding in place of any other."""
    findings = {finding.row: finding for finding in evidence.findings}
    for group in reversed(groups):
        j, *others = group.columns.tolist()
        column, cause = columns[j], group_in_words(group, columns)
        for row in np.flatnonzero(group.contains(values)).tolist():
            findings[row] = Finding(
                row,
                "rare",
                column.name,
                cause=cause,
                reason=f"{column.name} is {column.format(values[row, j])}, as in {cause}",
                related=tuple(columns[k].name for k in others),
            )
    return evidence._replace(findings=list(findings.values()))


def group_in_words(group: SeparateGroup, columns: Sequence[Column]) -> str:
    ranges = [
        f"{columns[j].name} {span(columns[j], low, high)}"
        for j, low, high in zip(group.columns, group.lows, group.highs, strict=True)
    ]
    return f"a separate group of {group.n_rows:,} like rows, with {joined(ranges, 'and')}"
