"""Faults and evidence, brought together for each row of a table.

Faults are cheap to list. Evidence needs each row's similar rows, so it is gathered block by block,
and only for the rows that need it.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np

from oddrows.arrays import Floats, Ints
from oddrows.explain.evidence import Evidence
from oddrows.explain.explanation import CellExplanation, Explanation
from oddrows.explain.findings import Finding, leading_findings, reason_of
from oddrows.explain.sentences import SimilarRowSentences
from oddrows.methods.background.sample import N_SIMILAR
from oddrows.preprocess.columns import UNSEEN, Column
from oddrows.preprocess.encoded import Encoded
from oddrows.preprocess.rows import Rows
from oddrows.progress import progress
from oddrows.table.table import Table

_CELLS_AT_ONCE = 1_000_000


class Explainer:
    """Explains a table, of which `rows` are those that can be scored."""

    def __init__(
        self,
        columns: tuple[Column, ...],
        table: Table,
        encoded: Encoded,
        rows: Rows,
        suspected: Iterable[Finding],
        evidence_for: Callable[[Rows], Evidence],
    ) -> None:
        self._columns, self._table, self._encoded = columns, table, encoded
        self._rows, self._evidence_for = rows, evidence_for
        self._suspected = _by_row(suspected)

    def findings(self, rare_too: bool = True) -> list[list[Finding]]:
        """Each row's faults, or else why it is rare. A row that is not scored has only faults."""
        found = [self._faults(row) for row in range(len(self._table))]
        lacking = [
            i
            for i, row in enumerate(self._rows.positions.tolist())
            if not all(fault.reason for fault in found[row]) or (rare_too and not found[row])
        ]
        for row, findings, *_ in self._with_evidence(np.array(lacking, np.int64)):
            found[row] = findings
        return found

    def explanations(self, most_cells: int | None) -> list[Explanation]:
        by_row = {}
        for row, findings, sentences, i in self._with_evidence(np.arange(len(self._rows.values))):
            evidence = sentences.evidence
            real = evidence.similar_rows[i] >= 0
            named = {name for finding in findings for name in (finding.column, *finding.related)}
            is_suspect = np.array([column.name in named for column in self._columns])
            shares = self._fault_shares(findings, sentences.shares[i])
            ranked = np.argsort(-shares - 2 * is_suspect, kind="stable")[:most_cells].tolist()
            cells = tuple(
                CellExplanation(
                    column.name,
                    self._cell(row, j),
                    column.decode(evidence.expected[i, j]),
                    float(shares[j]),
                    tuple(map(column.decode, evidence.similar_values[i, real, j].tolist())),
                    bool(is_suspect[j]),
                )
                for j, column in ((j, self._columns[j]) for j in ranked)
            )
            similar_rows = tuple(evidence.similar_rows[i, real].tolist())
            by_row[row] = Explanation(reason_of(findings), cells, similar_rows, tuple(findings))
        for row in set(range(len(self._table))) - set(by_row):
            by_row[row] = Explanation(
                reason_of(self._faults(row)), (), (), tuple(self._faults(row))
            )
        return [by_row[row] for row in sorted(by_row)]

    def _faults(self, row: int) -> list[Finding]:
        if row not in self._suspected:
            return []
        return [f for f in leading_findings(row, self._suspected[row]) if f.kind != "rare"]

    def _with_evidence(
        self, indices: Ints
    ) -> Iterator[tuple[int, list[Finding], SimilarRowSentences, int]]:
        """For these of the scored rows: the position, the findings, and where the evidence is."""
        size = 1 + _CELLS_AT_ONCE // (N_SIMILAR * len(self._columns))
        with progress("Explaining", len(indices)) as advance:
            for start in range(0, len(indices), size):
                block = self._rows.take(indices[start : start + size])
                evidence, positions = self._evidence_for(block), block.positions.tolist()
                as_typed = partial(self._cell_among, positions)
                sentences = SimilarRowSentences(self._columns, block.observed, evidence, as_typed)
                own = _by_row(evidence.findings)
                for i, row in enumerate(positions):
                    candidates = [f.at_row(row) for f in own.get(i, ())]
                    found = leading_findings(row, [*self._suspected.get(row, ()), *candidates])
                    yield row, sentences.complete(i, found), sentences, i
                advance(len(positions))

    def _fault_shares(self, findings: list[Finding], shares: Floats) -> Floats:
        """Where a fault explains the row, its sound cells have no part in that."""
        if findings[0].kind == "rare":
            return shares
        blamed = {f.column for f in findings if f.kind == "error"}
        is_blamed = np.array([column.name in blamed for column in self._columns])
        return is_blamed / max(1, is_blamed.sum())

    def _cell_among(self, positions: list[int], i: int, j: int) -> object:
        return self._cell(positions[i], j)

    def _cell(self, row: int, j: int) -> object:
        """The decoded value or, where encoding lost it, the cell as typed."""
        column, value = self._columns[j], self._encoded.values[row, j]
        is_faulty = value != value and any(
            fault.column == column.name for fault in self._suspected.get(row, ())
        )
        if is_faulty or (column.is_categorical and value == UNSEEN):
            return self._table.cell(row, column.name)
        return column.decode(value)


def _by_row(findings: Iterable[Finding]) -> dict[int, list[Finding]]:
    by_row = defaultdict(list)
    for finding in findings:
        by_row[finding.row].append(finding)
    return by_row
