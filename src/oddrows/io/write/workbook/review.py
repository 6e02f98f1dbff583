"""What makes a scan's workbook a place to review it: marked cells, a verdict, and the causes."""

from collections import defaultdict
from typing import Any

import polars as pl

from oddrows.conventions.output_names import (
    FINDING_KINDS,
    FINE,
    FIX,
    KIND,
    REASON,
    ROW,
    SUGGESTED_VALUE,
    SUSPECT_COLUMN,
    VERDICT,
)
from oddrows.io.write.workbook.sheet import SheetWriter, column_width
from oddrows.preprocess.earlier_results import last_named
from oddrows.table.names import distinct_names

#: The sheet for each row's findings after its first.
MORE_FINDINGS = "more findings"
_DROP_DOWN = {
    "validate": "list",
    "source": [FINE, FIX],
    "error_title": "Verdict",
    "error_message": "Choose fine if the row is right, or fix to accept its suggested_value.",
}
_WIDTHS = {"cause": 48, "kind": 10, "n_rows": 11, "column": 20, "sheet_row": 14, "reason": 90}
_MOST_CAUSES = 10_000
_FINDING_COLUMNS = {
    "reason": REASON,
    "kind": KIND,
    "column": SUSPECT_COLUMN,
    "suggested": SUGGESTED_VALUE,
}
_Finding = dict[str, Any]


def later_findings(findings: pl.DataFrame) -> dict[int, list[_Finding]]:
    """By row, each finding but its first."""
    later = defaultdict(list)
    for finding in findings.filter(~pl.col("row").is_first_distinct()).iter_rows(named=True):
        later[finding["row"]].append(finding)
    return later


def add_verdict_drop_down(sheet: SheetWriter) -> None:
    last = sheet.n_columns - 1
    sheet.worksheet.data_validation(1, last, max(sheet.n_rows - 1, 1), last, dict(_DROP_DOWN))


class ReviewMarks:
    """Follows a scan's findings batch by batch, as the sheet of rows is written.

    Attributes
    ----------
    names
        The columns, of which the last is the verdict.
    """

    def __init__(self, names: tuple[str, ...]) -> None:
        # Results end the table, so a `verdict` anywhere else is the user's own.
        has_verdict = names[-1].startswith(VERDICT)
        self.names = names if has_verdict else names + distinct_names([VERDICT], taken=names)
        self._causes = pl.DataFrame()
        found = {field: last_named(names, meant) for field, meant in _FINDING_COLUMNS.items()}
        self._finding_columns = {field: name for field, name in found.items() if name}

    def styles(self, findings: pl.DataFrame) -> dict[int, dict[int, str]]:
        """Count a batch's findings, and give the style of each marked cell, by row and column."""
        counted = findings.select("cause", "kind", "column", "row", "reason", n_rows=pl.lit(1))
        counted = counted.unique(["row", "kind", "cause"], keep="first", maintain_order=True)
        self._causes = (
            pl.concat([self._causes, counted], how="diagonal_relaxed")
            .group_by("kind", "cause", maintain_order=True)
            .agg(pl.col("column", "row", "reason").first(), pl.col("n_rows").sum())
        )
        places = {name: j for j, name in enumerate(self.names)}
        styles: dict[int, dict[int, str]] = defaultdict(lambda: {len(places) - 1: "verdict"})
        for row, column, kind in findings.select("row", "column", "kind").iter_rows():
            marked = styles[row]
            if column in places:
                marked.setdefault(places[column], kind)
        return dict(styles)

    def write_more_findings(
        self, sheet: SheetWriter, cells: list[Any], findings: list[_Finding]
    ) -> None:
        """A row's cells again for each of these, so that each can have its own verdict."""
        if not sheet.n_rows:
            names = (*distinct_names([ROW], taken=self.names), *self.names)
            sheet.write_header({name: column_width(name) for name in names})
        for finding in findings:
            line = dict(zip(self.names, cells, strict=True))
            line |= {name: finding[field] for field, name in self._finding_columns.items()}
            styles = {len(line): "verdict"}
            if finding["column"] in line:
                styles[1 + self.names.index(finding["column"])] = finding["kind"]
            sheet.write_row([finding["row"], *line.values()], styles)

    def write_causes(self, sheet: SheetWriter) -> None:
        """A line for each cause, with a link to one of its rows."""
        sheet.write_header(_WIDTHS)
        link = list(_WIDTHS).index("sheet_row")
        kind_order = pl.col("kind").cast(pl.Enum(FINDING_KINDS))
        causes = self._causes.sort(
            kind_order, -pl.col("n_rows").cast(pl.Int64), maintain_order=True
        )
        causes = causes.with_columns(sheet_row=pl.col("row") + 2).head(_MOST_CAUSES)
        for i, line in enumerate(causes.select(list(_WIDTHS)).iter_rows(named=True), start=1):
            sheet.worksheet.write_url(i, link, f"internal:rows!A{line['sheet_row']}")
            sheet.write_row(list(line.values()), {1: line["kind"], link: "link"})
        if n_more := len(self._causes) - len(causes):
            sheet.write_row([f"and {n_more:,} more causes"], {})
