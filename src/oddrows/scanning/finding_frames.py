"""A scan's findings and their causes, as frames."""

from typing import Any

import numpy as np
import polars as pl

from oddrows.results import Results
from oddrows.scanning.output_columns import with_lines


def findings_frame(results: Results, most_rows: int | None = None) -> pl.DataFrame:
    flagged = results.flagged[:most_rows]
    by_row = zip(flagged.tolist(), results.findings_for(flagged), strict=True)
    pairs = [(index, finding) for index, findings in by_row for finding in findings]
    lines = [
        (
            f.row,
            f.kind,
            f.column,
            value,
            f.suggested,
            f.probability,
            f.cause,
            f.reason,
            f.expected or f.suggested,
        )
        for (_, f), value in zip(pairs, results.cell_texts(pairs), strict=True)
    ]
    names = ["row", "kind", "column", "value", "suggested", "probability", "cause", "reason"]
    found = _frame(lines, [*names, "expected"])
    return with_lines(found, results.rows, np.searchsorted(results.positions, found["row"]))


def causes_frame(results: Results) -> pl.DataFrame:
    lines = [(f.cause, f.kind, n, f.row, f.column, f.reason) for n, f, _ in results.tally.causes]
    return _frame(lines, ["cause", "kind", "n_rows", "row", "column", "reason"])


def _frame(lines: list[Any], names: list[str]) -> pl.DataFrame:
    numbers = {"row": pl.Int64, "n_rows": pl.Int64, "probability": pl.Float64}
    schema = {name: numbers.get(name, pl.String) for name in names}
    return pl.DataFrame(lines, schema, orient="row").fill_nan(None)
