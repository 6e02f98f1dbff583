"""Rows of a sheet that are not data: totals and remarks at its end, and repeats of its header."""

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from oddrows.io.read.header import quoted_row
from oddrows.parsing.formats import CellFormat
from oddrows.parsing.words import cell_text
from oddrows.preprocess.cells import as_text, read_numbers
from oddrows.table.table import Table
from oddrows.text import counted

#: The most rows, other than blank ones, that are looked at.
FOOTER_ROWS = 20
REPEATED_HEADER = "Left out rows that repeat the header."

_TOTAL = re.compile(
    r"((grand|sub|overall)[ -]?)?(totals?|sum|average|mean|summe|gesamt(summe)?|totale|totaal|"
    r"合計|総計|合计|итого)( ?\(.*\))? ?:?",
    re.IGNORECASE,
)
_REMARK = re.compile(
    r"(source|notes?|generated|exported|printed|end of)\b.*|[*#©].* .*|.*\w: .*|\(?\d+ rows?.*|\W+",
    re.IGNORECASE | re.DOTALL,
)
_FEWEST_SUMMED = 4


def without_repeated_header(table: Table) -> Table:
    """Files that were joined end to end have their header again in the middle."""
    frame, names = table.cells, table.names
    if len(names) < 2 or not (frame[:, -1] == names[-1]).any():
        return table
    cells = (pl.nth(j).fill_null("").str.strip_chars(" \ufeff") for j in range(len(names)))
    is_header = frame.select(pl.all_horizontal(map(pl.Expr.eq, cells, names))).to_series()
    if not is_header.any():
        return table
    data = table.take(np.flatnonzero(~is_header.to_numpy()))
    return replace(data, notes=(*table.notes, REPEATED_HEADER))


def without_footer(table: Table, is_whole: bool) -> Table:
    """A file's last rows without its totals and remarks. `is_whole`: they are all its rows."""
    frame, formats = table.cells, table.formats
    notes: list[str] = []
    n_blank = 0
    for _ in range(FOOTER_ROWS):
        n_rows = _filled_height(frame)
        n_blank, frame = n_blank + len(frame) - n_rows, frame.head(n_rows)
        if n_rows < 2:
            break
        row = _row(frame, -1)
        if _is_total(frame, row) or (is_whole and _holds_sums(frame, row, formats)):
            kind = "totals"
        elif _is_remark(row, follows_blank=not any(_row(frame, -2))):
            kind = "a remark"
        else:
            break
        notes.insert(0, f"Left out a row at the end that looks like {kind}: {quoted_row(row)}.")
        frame = frame.head(-1)
    if n_blank:
        notes.append(f"Left out {counted(n_blank, 'empty row')} at the end.")
    return replace(table.slice(0, len(frame)), notes=(*table.notes, *notes))


def _row(frame: pl.DataFrame, index: int) -> list[str]:
    return [cell_text(cell).strip() for cell in frame.row(index)]


def _filled_height(frame: pl.DataFrame) -> int:
    if frame.is_empty() or any(_row(frame, -1)):
        return len(frame)
    is_filled = pl.any_horizontal(pl.lit(as_text(c).str.strip_chars() != "") for c in frame)
    last = frame.select(is_filled.arg_true().last()).item()
    return 0 if last is None else last + 1


def _is_total(frame: pl.DataFrame, row: list[str]) -> bool:
    """Whether the row opens with a word like Total, which is not one of its column's categories."""
    j, first = next((j, cell) for j, cell in enumerate(row) if cell)
    if frame.width < 2 or not _TOTAL.fullmatch(first):
        return False
    return (frame.to_series(j).str.strip_chars() == first).sum() == 1


def _holds_sums(frame: pl.DataFrame, row: list[str], formats: Mapping[str, CellFormat]) -> bool:
    """Whether two of its cells, or the only one filled, are the sums of the cells above."""
    filled = [j for j, cell in enumerate(row) if any(map(str.isdigit, cell))]
    needed = 1 if frame.width > 1 and sum(map(bool, row)) == 1 else 2
    n_sums = 0
    for j in filled[-FOOTER_ROWS:]:
        column = frame.to_series(j)
        cell_format = formats[column.name]
        *before, last = np.abs(read_numbers(column.tail(FOOTER_ROWS), cell_format).values)
        # The whole column is read only if this cell is as large as the sum of those just above.
        if last > np.nansum(before) * 0.999:
            above = read_numbers(column.head(-1), cell_format).values
            is_sum = np.isclose(abs(np.nansum(above)), last, rtol=1e-4, atol=0)
            n_sums += bool(is_sum and np.count_nonzero(np.nan_to_num(above)) >= _FEWEST_SUMMED)
    return n_sums >= needed


def _is_remark(row: list[str], follows_blank: bool) -> bool:
    if len(row) < 2 or any(row[1:]):
        return False
    return bool(_REMARK.fullmatch(row[0])) or (follows_blank and " " in row[0])
