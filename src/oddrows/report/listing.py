"""The rows that the page's script lists, explains and downloads, within a budget of bytes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import PurePath

import numpy as np
from jinja2.utils import htmlsafe_json_dumps
from markupsafe import Markup

from oddrows.arrays import Floats, Ints
from oddrows.report.cuts import Cut, slider_cuts
from oddrows.report.rows import Line, ListedRow, Places, RowWriter
from oddrows.results import Results
from oddrows.text import counted

MOST_ROWS = 1_000
_MOST_ROWS_BELOW_CUT = 200
_MOST_CELLS = 200_000
# The pictures and the rest of the page take under 2 MB.
_MOST_BYTES = 3_000_000
_MOST_SHOWN_COLUMNS = 24
# Beyond this many, the table scrolls sideways, so the columns that matter should come first.
_COLUMNS_IN_SIGHT = 8


@dataclass(frozen=True)
class ShownColumn:
    place: int
    #: Whether it helps to recognise a row, as a name or a label does.
    names_row: bool
    #: For scored numbers and dates, however they are spelt: each row's rank, None if missing.
    ranks: list[int | None] | None


@dataclass(frozen=True)
class Listing:
    header: Line
    #: Worst first.
    rows: list[ListedRow]
    places: Places
    shown_columns: list[ShownColumn]
    cuts: list[Cut]
    #: Whether the similar rows are rows of this table.
    is_training_table: bool
    #: Sentences on what the file holds, and what it leaves out.
    holds: list[str]
    download_name: str


def list_rows(results: Results, most_rows: int) -> Listing:
    """The flagged rows and the next most unusual ones, worst first, as far as there is room."""
    writer = RowWriter(results)
    indices = _candidates(
        results, min(most_rows, max(1, _MOST_CELLS // len(results.shown_rows.names)))
    )
    rows = _fitting(writer.rows(indices), _MOST_BYTES - _size(writer.header))
    indices = indices[: len(rows)]
    shown = _shown_columns(results, writer, rows, indices)
    return Listing(
        header=writer.header,
        rows=rows,
        places=writer.places,
        shown_columns=shown,
        cuts=slider_cuts(results, len(rows)),
        is_training_table=writer.is_training_table,
        holds=[*_rows_held(results, indices), *_cells_held(results, writer, rows, shown)],
        download_name=f"{PurePath(results.source).name.partition('.')[0]}-odd-rows.csv",
    )


def as_json(data: object) -> Markup:
    """Dataclasses as JSON that is safe inside a script element."""
    return htmlsafe_json_dumps(data, default=vars, ensure_ascii=False, separators=(",", ":"))


def _size(data: object) -> int:
    return len(as_json(data).encode())


def _candidates(results: Results, most: int) -> Ints:
    top = results.ranking[: min(most, results.n_flagged + _MOST_ROWS_BELOW_CUT)]
    # A sampled row stands for others, and is no higher than they are.
    top = top[np.logical_and.accumulate(results.weights[top] == 1)]
    return top[results.is_outlier[top] | ~np.isnan(results.scores[top])]


def _fitting(rows: Iterable[ListedRow], room: int) -> list[ListedRow]:
    kept = []
    for row in rows:
        room -= _size(row)
        if room < 0:
            break
        kept.append(row)
    return kept


def _shown_columns(
    results: Results, writer: RowWriter, rows: list[ListedRow], indices: Ints
) -> list[ShownColumn]:
    others = [place for place in writer.place_of.values() if place not in writer.places.naming]
    if len(others) > _COLUMNS_IN_SIGHT:
        flagged = rows[: results.n_flagged or None]
        times_suspect = Counter(place for row in flagged for place in row.suspects)
        others.sort(key=lambda place: -times_suspect[place])
    places = [*writer.places.naming, *others][:_MOST_SHOWN_COLUMNS]

    ranks = {}
    values = results.detector.encode(results.rows.take(indices))
    for column, cells in zip(results.detector.columns_, values.T, strict=True):
        if not column.is_categorical and (place := writer.place_of.get(column.name)) in places:
            ranks[place] = _ranks(cells)
    return [ShownColumn(place, place in writer.places.naming, ranks.get(place)) for place in places]


def _ranks(values: Floats) -> list[int | None]:
    ranks = np.sort(values).searchsorted(values).astype(object)
    ranks[np.isnan(values)] = None
    return ranks.tolist()


def _rows_held(results: Results, indices: Ints) -> list[str]:
    if len(indices) == results.n_rows:
        return [f"This file holds every row of the table ({results.n_rows:,})."]
    sentence = (
        f"This file holds the {len(indices):,} most unusual of {counted(results.n_rows, 'row')}, "
        "and some cells of the rows similar to them."
    )
    if n_missed := results.n_flagged - int(results.is_outlier[indices].sum()):
        missed = counted(n_missed, "flagged row")
        return [sentence, f"It leaves out {missed}; the scan's output (-o FILE) has every row."]
    return [sentence]


def _cells_held(
    results: Results, writer: RowWriter, rows: list[ListedRow], shown: list[ShownColumn]
) -> list[str]:
    sentences = []
    n_columns, n_held = len(results.shown_rows.names), len(writer.place_of)
    if n_held < n_columns:
        sentences.append(f"It holds {n_held:,} of the {n_columns:,} columns.")
    if (n_shown := len({column.place for column in shown} & {*writer.place_of.values()})) < n_held:
        sentences.append(
            f"The table shows {n_shown} columns, the most often suspect first; "
            f"an opened row and the download have {n_held:,}."
        )
    if n_shortened := sum(line.n_shortened for line in (writer.header, *rows)):
        sentences.append(
            f"Text is cut at {writer.longest_cell:,} characters, in the download too, "
            f"which shortens {counted(n_shortened, 'cell')}."
        )
    return sentences
