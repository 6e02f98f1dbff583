"""A listed row as text: its cells as typed, and its findings."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from oddrows.arrays import Ints
from oddrows.explain.findings import BLANK, Finding
from oddrows.parsing.words import cell_text
from oddrows.report.comparison import Comparison
from oddrows.report.overview import Overview
from oddrows.results import Results
from oddrows.table.table import Table
from oddrows.text import score_text, shortened

_LONGEST_CELL, _LONGEST_ROW = 2_000, 100_000
_LONGEST_NAME = 60
_ROWS_AT_ONCE = 250


@dataclass(frozen=True)
class ListedFinding:
    kind: str
    #: The place among the row's cells of the one to look at, if there is one.
    column: int | None
    #: The places of other cells that the reason blames.
    related: list[int]
    #: The cell or label, as typed.
    value: str
    suggested: str
    probability: float | None
    reason: str
    #: The numbers of the overview's groups that it is in.
    groups: list[int]


@dataclass(frozen=True)
class ListedRow:
    position: int
    #: Where the user's editor shows it, if it came from a file.
    line: int | None
    #: Its cell in the column by which people know a row.
    name: str
    cells: list[str]
    #: The places of the cells that were too long to hold.
    shortened: list[int]
    score: float | None
    score_text: str
    method_cells: list[str]
    is_flagged: bool
    #: Whether it is flagged at any threshold.
    is_certain: bool
    findings: list[ListedFinding]
    comparison: Comparison | None = None


def longest_cell(n_columns: int) -> int:
    return min(_LONGEST_CELL, _LONGEST_ROW // n_columns)


def listed_rows(
    results: Results, table: Table, overview: Overview, indices: Ints
) -> Iterator[ListedRow]:
    """The rows at these indices, with the cells that `table` holds. They are made as asked for."""
    places = {name: place for place, name in enumerate(table.names)}
    longest, name_place = longest_cell(len(places)), places.get(results.name_column or "")
    lines = results.rows.lines

    def listed(index: int, finding: Finding) -> ListedFinding:
        is_flagged = results.is_outlier[index]
        is_included = finding.column in places or finding.kind == "label"
        related = () if finding.suggested else finding.related  # one new value clears the others
        (value,) = results.cell_texts([(index, finding)])
        return ListedFinding(
            kind=finding.kind if is_flagged else "unflagged",
            column=places.get(finding.column or ""),
            related=[places[name] for name in related if name in places],
            value=shortened(value or "", longest) if is_included else "",
            suggested=finding.suggested or (BLANK if finding.stands_for_missing else ""),
            probability=None if math.isnan(finding.probability) else round(finding.probability, 3),
            reason=shortened(finding.reason, _LONGEST_CELL),
            groups=overview.groups_of(index, finding) if is_flagged else [],
        )

    for start in range(0, len(indices), _ROWS_AT_ONCE):
        part = indices[start : start + _ROWS_AT_ONCE]
        each = zip(part.tolist(), table.text_rows(part), results.findings_for(part), strict=True)
        for index, cells, findings in each:
            score = float(results.scores[index])
            yield ListedRow(
                position=int(results.positions[index]),
                line=None if lines is None else int(lines[index]),
                name="" if name_place is None else shortened(cells[name_place], _LONGEST_NAME),
                cells=[shortened(cell, longest) for cell in cells],
                shortened=[place for place, cell in enumerate(cells) if len(cell) > longest],
                score=None if math.isnan(score) else score,
                score_text=score_text(score),
                method_cells=[cell_text(c[index]) for c in results.method_columns.values()],
                is_flagged=bool(results.is_outlier[index]),
                is_certain=bool(results.assessment.has_stray_cell[index]),
                findings=[listed(index, finding) for finding in findings],
            )
