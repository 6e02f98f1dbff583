"""The few lines that a person reads first."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from oddrows.arrays import Ints
from oddrows.explain.findings import reason_of
from oddrows.results import Results
from oddrows.text import counted, printable, score_text

_MOST_SHOWN = 10
# So many of the most unusual rows are shown even when they pass no threshold.
_FEWEST_SHOWN = 5
_MOST_CAUSES = 8
_EXAMPLES_OF_A_CAUSE = 3
_MOST_EXPLAINED = 200
_LONGEST_NAME = 24


class Summary(NamedTuple):
    """Text that is safe for a terminal."""

    headline: str
    #: A line for each of the leading faults: how many rows have it, and what it is.
    causes: list[str]
    header: list[str]
    rows: list[list[str]]
    flagged: list[bool]
    caption: str
    notes: list[str]

    def __str__(self) -> str:
        lines = [self.header, *self.rows]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        table = ["  ".join(map(str.ljust, line, widths)).rstrip() for line in lines]
        parts = [[self.headline], self.causes, table, [self.caption, *self.notes]]
        return "\n\n".join("\n".join(part) for part in parts if part)


def summarise(results: Results, most_rows: int | None = None) -> Summary:
    """The answer, its causes, the worst rows with their reasons, and how the columns were used."""
    shown = _varied_rows(results) if most_rows is None else results.ranking[:most_rows]
    shown = shown[results.is_outlier[shown] | ~np.isnan(results.scores[shown])]
    flagged, findings = results.is_outlier[shown].tolist(), results.findings_for(shown)

    columns = [("row", [str(position) for position in results.positions[shown]])]
    if results.rows.lines is not None:
        columns.append((results.rows.line_word, [str(line) for line in results.rows.lines[shown]]))
    if name := results.name_column:
        place = results.shown_rows.find_position(name)
        columns.append((name, [cells[place] for cells in results.shown_rows.text_rows(shown)]))
    if results.labels is not None:
        labels = ["" if label is None else label for label in results.labels[shown]]
        columns.append((results.label or "label", labels))
    columns.append(("score", [score_text(score) for score in results.scores[shown]]))
    kinds = [found[0].kind if flag else "no" for found, flag in zip(findings, flagged, strict=True)]
    columns.append(("flagged", kinds))
    header, *rows = (
        [printable(cell, _LONGEST_NAME) for cell in line]
        for line in zip(*([name, *cells] for name, cells in columns), strict=True)
    )
    for row, found in zip(rows, findings, strict=True):
        row.append(printable(reason_of(found)))

    notes = [printable(note) for note in (*results.detector.describe_columns(), *results.notes)]
    caption = _caption(results, unlisted=results.n_flagged - sum(flagged))
    causes = _cause_lines(results)
    return Summary(results.headline, causes, [*header, "reason"], rows, flagged, caption, notes)


def _varied_rows(results: Results) -> Ints:
    """The worst rows, but only a few for each cause, so that a common one hides no other.

    Further rare rows fill any lines that are left, since no line above the table counts them.
    """
    flagged = results.flagged
    # Finding why a row is rare takes time, so that is done only for the first ones.
    found = results.findings_for(flagged[:_MOST_EXPLAINED])
    found += results.faults_for(flagged[_MOST_EXPLAINED:])
    seen: Counter[tuple[str, ...]] = Counter()
    varied, spare = [], []
    for rank, findings in enumerate(found):
        seen[causes := tuple(finding.cause for finding in findings)] += 1
        if findings and seen[causes] <= _EXAMPLES_OF_A_CAUSE:
            varied.append(rank)
        elif not findings or findings[0].kind == "rare":
            spare.append(rank)
        if len(varied) == _MOST_SHOWN:
            break
    shown = flagged[sorted([*varied, *spare][:_MOST_SHOWN])]
    return np.append(shown, results.ranking[len(flagged) : _FEWEST_SHOWN])


def _cause_lines(results: Results) -> list[str]:
    """The commonest first, since mending those clears the most rows."""
    causes = sorted(results.fault_tally.causes, key=lambda cause: -cause.n_rows)
    counts = [counted(cause.n_rows, "row") for cause in causes[:_MOST_CAUSES]]
    width = max(map(len, counts), default=0)
    lines = [
        f"  {count.ljust(width)}  {printable(cause.worst.cause)}"
        for count, cause in zip(counts, causes, strict=False)
    ]
    rest = len(causes) - len(lines)
    return [*lines, f"  and {counted(rest, 'more cause')}"] if rest else lines


def _caption(results: Results, unlisted: int) -> str:
    caption = f"Rows are counted from 0. Scores above {score_text(results.threshold)} are flagged."
    if not results.n_flagged:
        return f"These are the most unusual rows, but none is flagged. {caption}"
    return (
        f"Not listed: {counted(unlisted, 'more flagged row')}. {caption}" if unlisted else caption
    )
