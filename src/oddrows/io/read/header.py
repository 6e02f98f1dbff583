"""Finding the column names among a sheet's first rows, below any title and above any units."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise, zip_longest
from typing import NamedTuple

import polars as pl

from oddrows.conventions.placeholders import MISSING_AMONG_NUMBERS
from oddrows.conventions.units import UNIT
from oddrows.errors import NoRowsError
from oddrows.methods.subsets import spaced
from oddrows.parsing.dates import is_date_text
from oddrows.parsing.formats import CellFormat
from oddrows.preprocess.cells import read_numbers
from oddrows.table.limits import check_width
from oddrows.table.names import distinct_names
from oddrows.table.options import ReadOptions
from oddrows.text import counted, quoted

#: How many rows `find_header` needs, after those that the user skips.
HEAD_ROWS = 200

Row = list[str]

_BLANK, _NUMBER, _DATE, _WORD = "blank", "number", "date", "word"
_QUALIFIERS = "<>≤≥=#~*"
_PLAIN_NUMBER = re.compile(r"-?\d+(?:\.\d+)?")
_MOST_JUDGED = 40  # rows, and columns
_MOST_DATA_ROWS_ABOVE = 2  # lines such as "Rows, 120" may stand above the header
_MOST_HEADER_ROWS = 3


class Header(NamedTuple):
    #: None if the columns have no names. Blank where one of them has none.
    names: Row | None
    #: The positions of the row of names and of the first row of data.
    row: int
    first_data: int
    notes: list[str]

    def column_names(self, width: int) -> tuple[str, ...]:
        return distinct_names(((self.names or []) + [""] * width)[:width])


class Merge(NamedTuple):
    """A sheet's merged cells, which show the value of their first."""

    rows: range
    columns: range


def find_header(head: list[Row], options: ReadOptions, merges: Sequence[Merge] = ()) -> Header:
    check_width(max(map(len, head), default=0))
    start = options.skip_rows or 0
    rows = {i: list(map(str.strip, row)) for i, row in enumerate(head[start:], start)}
    rows = {i: row for i, row in rows.items() if any(row)}
    if not rows:
        raise NoRowsError("it has no rows." if not start else "no rows follow those skipped.")
    first_rows = _FirstRows(rows)
    is_given = options.skip_rows is not None
    named = None if options.header is False or is_given else first_rows.row_of_names()
    top = min(rows) if is_given else first_rows.first_full_row() if named is None else named
    has_names = first_rows.could_be_names(top) if options.header is None else options.header
    last = top
    if has_names and not is_given:
        top, last = first_rows.rows_of_names(top, merges)
    notes = []
    if titles := [row for i, row in rows.items() if i < top]:
        notes.append(
            f"Left out {counted(len(titles), 'line')} above the table, starting with "
            f"{quoted_row(titles[0])}. If that is wrong, give --skip-rows."
        )
    if not has_names:
        if options.header is None:
            notes.append("The first row looks like data. If it holds the names, give --header.")
        return Header(None, top, top, notes)
    names = rows[top]
    if last > top:
        names = _joined_names({i: rows[i] for i in range(top, last + 1)}, merges)
        notes.append(f"Joined lines {top + 1} to {last + 1} into the columns' names.")
    while not is_given and first_rows.is_subheading(last + 1):
        last += 1
        notes.append(
            f"Left out line {last + 1} ({quoted_row(rows[last])}), which looks like units or more "
            f"of the header. To keep it, give --skip-rows {top}."
        )
    return Header(names, top, last + 1, notes)


def extent(row: Row) -> int:
    """How many cells there are up to the last that is filled."""
    return next((len(row) - k for k, cell in enumerate(reversed(row)) if cell.strip()), 0)


def quoted_row(row: Row) -> str:
    return quoted(", ".join(filter(None, row)))


def _joined_names(levels: dict[int, Row], merges: Sequence[Merge]) -> Row:
    """Such as "Before mass". Saved as text, a merged heading stands over its first column only."""
    *upper, lowest = levels.values()
    width = max(map(len, levels.values()))
    spread = [(row + [""] * width)[:width] for row in upper]
    for i, row in zip(levels, spread, strict=False):
        for merge in (merge for merge in merges if merge.rows.start == i):
            row[:] = [
                _at(row, merge.columns.start if j in merge.columns else j) for j in range(width)
            ]
        if not merges:
            carried: Iterable[str] = accumulate(row, lambda left, cell: cell or left)
            row[:] = [cell if _at(lowest, j) else row[j] for j, cell in enumerate(carried)]
    columns = zip_longest(*spread, lowest, fillvalue="")
    return [" ".join(dict.fromkeys(filter(None, parts))) for parts in columns]


class _FirstRows:
    """Rows that are not blank, by position, and which columns mostly hold numbers or dates."""

    def __init__(self, rows: dict[int, Row]) -> None:
        self._rows = rows
        body = list(rows.values())[1:][-_MOST_JUDGED:] or list(rows.values())
        body = body[len(body) // 4 :]
        used = sorted({j for row in body for j, cell in enumerate(row) if cell})
        self._used = spaced(used, _MOST_JUDGED)
        self._kind_of = _kinds_of({_at(row, j) for row in [[], *rows.values()] for j in self._used})
        self._kinds: dict[int, str] = {}
        for j in self._used:
            kinds = Counter(self._kind_of[_at(row, j)] for row in body)
            kind = max((_NUMBER, _DATE), key=kinds.__getitem__)
            if kinds[kind] and kinds[kind] >= kinds[_WORD]:
                self._kinds[j] = kind

    def row_of_names(self) -> int | None:
        """The fullest row with words where the rows below have values, if there is one."""
        candidates: list[int] = []
        n_data = 0
        for i, row in self._rows.items():
            words, values = self._words_and_values(row)
            follows_gap = i - 1 not in self._rows
            if self._is_full(row) and len(words) > len(values):
                if not n_data or follows_gap or len(words) > 1:
                    candidates = [i] if follows_gap and len(words) > 1 else [*candidates, i]
            elif self._is_full(row) and values:
                n_data += 1
                is_complete = len(values) == len(self._kinds) > 1
                if n_data > _MOST_DATA_ROWS_ABOVE or (candidates and is_complete):
                    break
        return max(candidates, key=self._header_score, default=None)

    def rows_of_names(self, i: int, merges: Sequence[Merge]) -> tuple[int, int]:
        """The first and last row of a header, of which row `i` alone may not name every column."""
        first = last = i
        while self._extends_up(first - 1, last, merges):
            first -= 1
        while last - first < _MOST_HEADER_ROWS - 1 and self._extends_down(first, last + 1, merges):
            last += 1
        return first, last

    def _extends_up(self, i: int, last: int, merges: Sequence[Merge]) -> bool:
        row = self._rows.get(i, [])
        if not row or last - i >= _MOST_HEADER_ROWS:
            return False
        if any(merge.rows.start == i and i + 1 in merge.rows for merge in merges):
            return True
        is_title = not any(row[1:]) or row[0].endswith(":")
        return not is_title and self._n_named(i, last) > self._n_named(i + 1, last)

    def _extends_down(self, first: int, i: int, merges: Sequence[Merge]) -> bool:
        if i not in self._rows:
            return False
        if any(first <= merge.rows.start < i < merge.rows.stop for merge in merges):
            return True
        return self.is_subheading(i) and self._n_named(first, i) > self._n_named(first, i - 1)

    def _n_named(self, first: int, last: int) -> int:
        """How many columns these rows tell apart."""
        names = _joined_names({i: self._rows[i] for i in range(first, last + 1)}, ())
        return len({_at(names, j) for j in self._used} - {""})

    def first_full_row(self) -> int:
        for i, row in self._rows.items():
            if self._is_full(row) or self._words_and_values(row)[1]:
                return i
        return min(self._rows)

    def could_be_names(self, i: int) -> bool:
        row, below = self._rows[i], [row for k, row in self._rows.items() if k > i]
        words, values = self._words_and_values(row)
        if not self._kinds:
            n_recur = sum(any(_at(other, j) == _at(row, j) for other in below) for j in self._used)
            return n_recur <= len(self._used) / 2
        if words and len(words) >= len(values):
            return True
        next_values = self._words_and_values(below[0])[1] if below else values
        return _are_headings(values, next_values)

    def is_subheading(self, i: int) -> bool:
        row = self._rows.get(i, [])
        words, values = self._words_and_values(row)
        # Words that go on down the column are its data.
        values_follow = any(self._words_and_values(self._rows.get(i + k, []))[1] for k in (1, 2))
        if values or not words or not values_follow:
            return False
        others = [_at(row, j) for j in self._used if j not in self._kinds]
        are_units = all(UNIT.fullmatch(word) for word in words)
        return are_units or len(set(words)) > 1 or (bool(others) and not any(others))

    def _header_score(self, i: int) -> tuple[int, bool]:
        row = self._rows[i]
        is_remark = row[0].startswith("#") or row[0].endswith(":")
        return len({_at(row, j) for j in self._used} - {""}), not is_remark

    def _is_full(self, row: Row) -> bool:
        # A column of row names often has no name of its own.
        filled = sum(bool(_at(row, j)) or j == 0 for j in self._used)
        return filled > len(self._used) / 2

    def _words_and_values(self, row: Row) -> tuple[Row, Row]:
        """In the columns of numbers or dates: the cells of another kind, and those of that kind."""
        cells = [(_at(row, j), self._kind_of[_at(row, j)], kind) for j, kind in self._kinds.items()]
        words = [cell for cell, found, kind in cells if found not in (kind, _BLANK)]
        return words, [cell for cell, found, kind in cells if found == kind]


def _at(row: Row, j: int) -> str:
    return row[j] if j < len(row) else ""


def _kinds_of(cells: set[str]) -> dict[str, str]:
    with_digits = [cell for cell in cells if any(map(str.isdigit, cell)) and not _is_date(cell)]
    text = pl.Series(with_digits, dtype=pl.String).str.strip_chars(_QUALIFIERS)
    values = read_numbers(text, CellFormat()).values
    numbers = {cell for cell, value in zip(with_digits, values, strict=True) if value == value}
    return {cell: _NUMBER if cell in numbers else _other_kind(cell) for cell in cells}


def _is_date(cell: str) -> bool:
    return (
        len(cell) <= 50
        and not (cell.isalpha() or _PLAIN_NUMBER.fullmatch(cell))
        and is_date_text(cell)
    )


def _other_kind(cell: str) -> str:
    if cell.lower() in MISSING_AMONG_NUMBERS:
        return _BLANK
    if cell.lower().lstrip("-+") in ("inf", "infinity"):
        return _NUMBER
    return _DATE if _is_date(cell) else _WORD


def _are_headings(cells: Row, next_cells: Row) -> bool:
    """Whether numbers are years, or go up in even steps, unlike those in the next row."""

    def is_series(row: Row) -> bool:
        if len(row) < 2 or not all(cell.isdecimal() for cell in row):
            return False
        numbers = [int(cell) for cell in row]
        steps = {after - before for before, after in pairwise(numbers)}
        are_years = 1900 <= numbers[0] < numbers[-1] <= 2100
        are_even = len(steps) == 1 and len(row) > 3
        return min(steps) > 0 and (are_years or are_even or are_positions(row))

    def are_positions(row: Row) -> bool:
        is_clear = len(row) > 2 or not all(cell.isdecimal() for cell in next_cells)
        return is_clear and row == [str(j) for j in range(len(row))]

    return is_series(cells) and not is_series(next_cells)
