"""Evidence and checks' findings, brought together for each row of a table."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from oddrows.arrays import Ints
from oddrows.explain.evidence import Evidence
from oddrows.explain.findings import Finding, leading_findings
from oddrows.explain.sentences import MOST_CELLS_NAMED, SimilarRowSentences
from oddrows.preprocess.columns import UNSEEN, Column
from oddrows.preprocess.encoder import Encoded
from oddrows.table.table import Table

UNSCORED = "not scored: it has no value in any scored column"


@dataclass(frozen=True)
class CellExplanation:
    """One cell beside what similar rows hold. Values are in the user's units; None is missing."""

    column: str
    value: object
    expected: object
    #: This column's part in the row's oddness. A row's shares sum to 1, or to 0 if nothing is odd.
    share: float
    #: The similar rows' values, in the order of `Explanation.similar_rows`.
    similar: tuple[object, ...]
    #: Whether the reason names this cell.
    suspect: bool


@dataclass(frozen=True)
class Explanation:
    """Why a row got its score.

    Attributes
    ----------
    reason
        What is wrong or unusual, in a sentence.
    cells
        A `CellExplanation` for each scored column: the suspects, then the others by share.
    similar_rows
        Positions in the training table of the most similar ordinary rows, most similar first.
    findings
        What the reason says, as data, with the leading finding first.
    shares, expected
        By column: its part in the row's oddness, and the value that was expected.
    """

    reason: str
    cells: tuple[CellExplanation, ...]
    similar_rows: tuple[int, ...]
    findings: tuple[Finding, ...] = ()

    @property
    def shares(self) -> dict[str, float]:
        return {cell.column: cell.share for cell in self.cells}

    @property
    def expected(self) -> dict[str, object]:
        return {cell.column: cell.expected for cell in self.cells}


class Explainer:
    """Explains a table's rows. `evidence` covers those at the `scored` positions, in order."""

    def __init__(
        self,
        columns: tuple[Column, ...],
        table: Table,
        encoded: Encoded,
        scored: Ints,
        evidence: Evidence,
        checked: Iterable[Finding],
    ) -> None:
        self._columns, self._table, self._evidence = columns, table, evidence
        self._values, self._invalid = encoded.values, encoded.invalid
        self._positions = scored.tolist()
        self._places = {row: i for i, row in enumerate(self._positions)}
        self._candidates: dict[int, list[Finding]] = defaultdict(list)
        for found in (*checked, *(f._replace(row=int(scored[f.row])) for f in evidence.findings)):
            self._candidates[found.row].append(found)

    def findings(self, row: int) -> list[Finding]:
        """None for a row that could not be scored, unless a check faults it."""
        found = leading_findings(row, self._candidates.get(row, ()))
        worded = [f if f.reason else self._from_similar_rows(f) for f in found]
        if (told := [f for f in worded if f.reason]) or row not in self._places:
            return told
        return [found[0]._replace(cause="an unusual row", reason="no single cell stands out")]

    def explanation(self, row: int, most_cells: int | None) -> Explanation:
        findings = tuple(self.findings(row))
        if (i := self._places.get(row)) is None:
            return Explanation(reason_of(findings), (), (), findings)
        named = {name for finding in findings for name in (finding.column, *finding.related)}
        is_suspect = np.array([column.name in named for column in self._columns])
        evidence, shares = self._evidence, self._sentences.shares[i]
        real = evidence.similar_rows[i] >= 0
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
        return Explanation(reason_of(findings), cells, similar_rows, findings)

    @cached_property
    def _sentences(self) -> SimilarRowSentences:
        return SimilarRowSentences(
            self._columns,
            self._values[self._positions],
            self._evidence,
            lambda i, j: self._cell(self._positions[i], j),
        )

    def _from_similar_rows(self, finding: Finding) -> Finding:
        i = self._places.get(finding.row)
        return finding if i is None else self._sentences.complete(i, finding)

    def _cell(self, row: int, j: int) -> object:
        """The decoded value or, where encoding lost it, the cell as typed."""
        column, value = self._columns[j], self._values[row, j]
        is_invalid = self._invalid is not None and self._invalid[row, j]
        if is_invalid or (column.is_categorical and value == UNSEEN):
            return self._table.cell(row, column.name)
        return column.decode(value)


def reason_of(findings: Iterable[Finding]) -> str:
    """A row's findings, in one text."""
    return ". ".join([finding.reason for finding in findings][:MOST_CELLS_NAMED]) or UNSCORED
