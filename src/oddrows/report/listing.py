"""The rows that the page lists, explains and downloads, within a budget of bytes."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import PurePath

import numpy as np

from oddrows.arrays import Ints
from oddrows.conventions.output_names import IS_OUTLIER, REASON, REVIEW_COLUMNS, ROW, SCORE
from oddrows.io.write.formulas import LIKE_FORMULA, signed_numbers
from oddrows.io.write.result_frames import result_names
from oddrows.report.columns import ListedColumn, included_columns, list_columns
from oddrows.report.comparison import Comparer
from oddrows.report.overview import KINDS, Overview
from oddrows.report.rows import ListedRow, listed_rows, longest_cell
from oddrows.report.slider import Stop, slider_stops
from oddrows.report.templating import as_json
from oddrows.results import Results
from oddrows.text import counted

MOST_ROWS = 5_000
_MOST_COMPARED_ROWS = 1_000
# The slider needs a few unflagged rows. Never many, since the page is sent on.
_MOST_UNFLAGGED_ROWS, _LARGEST_UNFLAGGED_SHARE = 20, 0.05
_MOST_CELLS = 200_000
_BYTES_A_RANK, _BYTES_A_PLAIN_LINE = 5, 200


@dataclass(frozen=True)
class Listing:
    columns: list[ListedColumn]
    #: Worst first.
    rows: list[ListedRow]
    n_rows: int
    #: What the user's editor calls the place of a row.
    line_word: str
    kinds: dict[str, str]
    stops: list[Stop]
    #: Whether the similar rows are rows of this table.
    is_training_table: bool
    #: The names of the columns that a download has beside the user's.
    result_names: tuple[str, ...]
    #: A download guards the texts that match this pattern, unless they are among these numbers.
    formula_pattern: str
    signed_numbers: list[str]
    #: The start of a download's name.
    stem: str
    #: The browser keeps the marks under this.
    fingerprint: str
    #: Sentences on what the file holds, and what it leaves out.
    notes: list[str]


def list_rows(results: Results, overview: Overview, most_rows: int, room: int) -> Listing:
    """The flagged rows and the few next most unusual, in about `room` bytes."""
    table = included_columns(results)
    wanted = _by_priority(results, min(most_rows, max(1, _MOST_CELLS // len(table.names))))
    comparer = Comparer(results, table.names)
    comparisons = comparer.compare(wanted[:_MOST_COMPARED_ROWS])
    kept: dict[int, ListedRow] = {}
    for index, row in zip(
        wanted.tolist(), listed_rows(results, table, overview, wanted), strict=True
    ):
        row = replace(row, comparison=next(comparisons, None))
        # A finding stands a second time in the plain table, for print and for mail previews.
        plain = sum(_BYTES_A_PLAIN_LINE + _size([f, row.name]) for f in row.findings)
        room -= _size(row) + plain + _BYTES_A_RANK * len(table.names)
        if room < 0:
            break
        kept[index] = row

    indices = results.ranking[np.isin(results.ranking, list(kept))]
    rows = [kept[index] for index in indices.tolist()]
    columns = list_columns(results, table, indices, rows)
    added = [ROW, SCORE, IS_OUTLIER, REASON, *results.method_columns]
    identity = [table.names, [(row.position, row.cells) for row in rows if row.is_flagged]]
    return Listing(
        columns=columns,
        rows=rows,
        n_rows=results.n_rows,
        line_word=results.rows.line_word,
        kinds={kind: words.name for kind, words in KINDS.items()},
        stops=slider_stops(results, len(rows)),
        is_training_table=comparer.is_training_table,
        result_names=result_names(results.shown_rows, [*added, *REVIEW_COLUMNS]),
        formula_pattern=LIKE_FORMULA,
        signed_numbers=signed_numbers(
            text
            for row in rows
            for text in (*row.cells, *row.method_cells, *(f.suggested for f in row.findings))
        ),
        stem=re.sub(r"(\.[a-z]+)?(\.gz)?$", "", PurePath(results.source).name, count=1, flags=re.I),
        fingerprint=sha256(as_json(identity).encode()).hexdigest(),
        notes=[*_notes_on_rows(results, rows), *_notes_on_cells(results, columns)],
    )


def _size(data: object) -> int:
    return len(as_json(data).encode())


def _by_priority(results: Results, most: int) -> Ints:
    """Every cause's worst row, then every cause's second, and so on; then some unflagged rows."""
    flagged, seen = results.flagged, Counter[tuple[str, str]]()
    turns = []
    for findings in results.findings_for(flagged):
        causes = [(finding.kind, finding.cause) for finding in findings]
        seen.update(causes)
        turns.append(min((seen[cause] for cause in causes), default=0))
    n_others = min(_MOST_UNFLAGGED_ROWS, int(_LARGEST_UNFLAGGED_SHARE * results.n_rows))
    others = results.ranking[len(flagged) :][:n_others]
    # A sampled row stands for others, and is no higher than they are.
    others = others[(results.weights[others] == 1) & ~np.isnan(results.scores[others])]
    if results.is_fine is not None:
        others = others[~results.is_fine[others]]
    return np.concatenate([flagged[np.argsort(turns, kind="stable")], others])[:most]


def _notes_on_rows(results: Results, rows: list[ListedRow]) -> list[str]:
    n_flagged = sum(row.is_flagged for row in rows)
    sentences = [
        f"This file holds {len(rows):,} of the table's {counted(results.n_rows, 'row')} "
        f"({n_flagged:,} flagged), and a few cells of the rows similar to them."
    ]
    if n_missed := results.n_flagged - n_flagged:
        missed = counted(n_missed, "flagged row")
        sentences.append(f"It leaves out {missed}; the scan's output (-o FILE) has every row.")
    return sentences


def _notes_on_cells(results: Results, columns: list[ListedColumn]) -> list[str]:
    sentences, n_columns = [], len(results.shown_rows.names)
    if len(columns) < n_columns:
        sentences.append(f"It holds {len(columns):,} of the {n_columns:,} columns.")
    if (n_shown := sum(column.order is not None for column in columns)) < len(columns):
        sentences.append(f"The table shows {n_shown} columns, and an opened row has them all.")
    if n_cut := sum(not column.is_whole for column in columns):
        sentences.append(
            f"Text is shortened to {longest_cell(len(columns)):,} characters, "
            f"so downloads leave out {counted(n_cut, 'column')}."
        )
    return sentences
