"""A scan of a table that this process holds, and its result."""

from __future__ import annotations

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from oddrows.explain.explanation import Explanation
from oddrows.io.write.result_frames import native_like, to_native, with_index, with_results
from oddrows.io.write.writing import TableWriter, check_output
from oddrows.results import Results
from oddrows.scanning.finding_frames import causes_frame, findings_frame
from oddrows.scanning.output_columns import output_columns
from oddrows.scanning.summary import summarise
from oddrows.table.table import Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(eq=False, repr=False, kw_only=True)
class Scan(Results):
    """The result of `scan`. Reasons, plots and the report are made when they are asked for.

    Attributes
    ----------
    table
        Every input row, with `outlier_score`, `is_outlier` and `reason` added.
    outliers
        The flagged rows of `table`, worst first.
    findings
        A line for each finding in a flagged row, worst first: `row`, `kind`, `column`, `value`,
        `suggested`, `probability`, `cause` and `reason`.
    causes
        A line for each cause, worst first: `cause`, `kind`, `n_rows`, and its worst `row`.
    scores, is_outlier
        One for each row, as NumPy arrays.
    detector
        The fitted detector, which can score new rows or be saved.

    Examples
    --------
    >>> import oddrows
    >>> heights = [170, 182, 165, 174, 1.68, 177, 169, 180, 172, 175, 168, 173]
    >>> oddrows.scan({"height": heights}).outliers["height"].to_list()
    [1.68]
    """

    explain_all: bool = False

    @cached_property
    def table(self) -> Any:
        return to_native(self.with_results)

    @property
    def outliers(self) -> Any:
        return to_native(self.with_results.take(self.flagged))

    @property
    def findings(self) -> Any:
        return native_like(self.rows, findings_frame(self))

    @property
    def causes(self) -> Any:
        return native_like(self.rows, causes_frame(self))

    def explain(self, row: int) -> Explanation:
        """Why the row at this position, counted from 0, got its score."""
        return self.explanations(self.locate(row))[0]

    def write(self, path: str | os.PathLike[str]) -> None:
        """Write `table` as CSV, TSV, Excel, Parquet or JSON Lines, by the path's extension."""
        check_output(os.fspath(path), self.inputs)
        with TableWriter(os.fspath(path)) as writer:
            writer.write(with_index(self.with_results), lambda: findings_frame(self))
        self.file_notes = (*self.with_results.notes, *writer.notes)

    def plot(self, path: str | os.PathLike[str] | None = None, *, ax: Axes | None = None) -> Axes:
        """Draw the picture that fits the method and the data, and save it if a path is given."""
        from oddrows import plots

        if path is None:
            return plots.best_plot(self, ax=ax)
        return plots.save_plot(self, Path(path), ax=ax)

    def to_html(self, path: str | os.PathLike[str] | None = None) -> str:
        """The report as one page that works offline. It is saved too if a path is given."""
        from oddrows import report

        page = report.render(self)
        if path is not None:
            report.save_page(page, Path(path), self.inputs)
        return page

    def __repr__(self) -> str:
        return str(summarise(self))

    def _repr_html_(self) -> str:
        from oddrows import report

        return report.render_for_notebook(self)

    @cached_property
    def with_results(self) -> Table:
        """`table`, before it is turned back into the user's kind of frame."""
        return with_results(self.rows, output_columns(self, self.explain_all))
