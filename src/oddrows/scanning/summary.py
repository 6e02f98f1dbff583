"""The few rows that a person reads first."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from oddrows.results import Results
from oddrows.text import counted, printable, score_text

MOST_SHOWN = 10
# So many of the most unusual rows are shown even when they pass no cut.
_FEWEST_SHOWN = 5
_LONGEST_NAME = 24


class Summary(NamedTuple):
    """Text that is safe for a terminal."""

    headline: str
    header: list[str]
    rows: list[list[str]]
    flagged: list[bool]
    caption: str
    notes: list[str]

    def __str__(self) -> str:
        lines = [self.header, *self.rows]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        table = ["  ".join(map(str.ljust, line, widths)).rstrip() for line in lines]
        return "\n".join([self.headline, "", *table, "", self.caption, *self.notes])


def summarise(results: Results, most_rows: int | None = None) -> Summary:
    """The answer, the worst rows with their reasons, and how the columns were used."""
    if most_rows is None:
        most_rows = min(max(results.n_flagged, _FEWEST_SHOWN), MOST_SHOWN)
    shown = results.ranking[:most_rows]
    shown = shown[results.is_outlier[shown] | ~np.isnan(results.scores[shown])]
    flagged = results.is_outlier[shown].tolist()

    columns = [("row", [str(position) for position in results.positions[shown]])]
    if name := results.name_column:
        place = results.shown_rows.names.index(name)
        columns.append((name, [cells[place] for cells in results.shown_rows.text_rows(shown)]))
    if results.labels is not None:
        labels = ["" if label is None else label for label in results.labels[shown]]
        columns.append((results.label or "label", labels))
    columns.append(("score", [score_text(score) for score in results.scores[shown]]))
    columns.append(("flagged", ["yes" if flag else "no" for flag in flagged]))
    header, *rows = (
        [printable(cell, _LONGEST_NAME) for cell in line]
        for line in zip(*([name, *cells] for name, cells in columns), strict=True)
    )
    for row, reason in zip(rows, results.reasons_for(shown) if rows else [], strict=True):
        row.append(printable(reason))

    notes = [printable(note) for note in (*results.detector.describe_columns(), *results.notes)]
    caption = _caption(results, unlisted=results.n_flagged - sum(flagged))
    return Summary(results.headline, [*header, "reason"], rows, flagged, caption, notes)


def _caption(results: Results, unlisted: int) -> str:
    caption = f"Rows are counted from 0. Scores above {score_text(results.threshold)} are flagged."
    if not results.n_flagged:
        return f"These are the most unusual rows, but none passes the cut. {caption}"
    return (
        f"Not listed: {counted(unlisted, 'more flagged row')}. {caption}" if unlisted else caption
    )
