"""The columns and types that all the files of one table must share."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import mode
from typing import Any

import numpy as np
import polars as pl

from oddrows.conventions.placeholders import MISSING_AMONG_NUMBERS, PLAIN_PLACEHOLDER
from oddrows.errors import InputError, NoRowsError
from oddrows.parsing.formats import CellFormat
from oddrows.preprocess import cells
from oddrows.table.table import Table
from oddrows.text import listed, printable

_PREVIEW_ROWS = 200
# Fewer different numbers than this could be some categories among others that are words.
_MANY_VALUES = 12
_FEWEST_WORDS = 3
_REMEDY = "Mend that file, or leave it out."


@dataclass(frozen=True)
class Layout:
    schema: pl.Schema
    formats: Mapping[str, CellFormat]
    #: What a column was seen to hold, in words; None where its first cells leave that open.
    contents: Mapping[str, str | None]
    #: Whether it is saved as text, as CSV is, with no types of its own.
    is_text: bool
    source: str = ""
    #: What is to be said of the table as a whole.
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, head: Table) -> Layout:
        """One file's layout, from its first batch."""
        contents = {
            name: _content(head.series(j), head.formats.get(name) if head.style else None)
            for j, name in enumerate(head.names)
        }
        return cls(head.frame.schema, head.formats, contents, head.style is not None)

    @classmethod
    def settle(cls, source: str, files: Sequence[tuple[str, Layout]]) -> Layout:
        """The layout of them all. A file that differs from most is named."""
        if not files:
            raise NoRowsError(f"Cannot read {printable(source)}: it has no rows.")
        usual = mode(frozenset(layout.schema) for _, layout in files)
        names = next(layout.schema.names() for _, layout in files if set(layout.schema) == usual)
        for file, layout in files:
            _check_names(file, layout.schema.names(), names)
        is_text = any(layout.is_text for _, layout in files)
        dtypes, formats, contents = {}, {}, {}
        for name in names:
            seen = {file: layout.contents[name] for file, layout in files}
            contents[name] = _agreed(name, seen, "holds {}")
            typed = [layout for _, layout in files if layout.contents[name] or not contents[name]]
            has_words = is_text and any(layout.schema[name] == pl.String for _, layout in files)
            dtypes[name] = _widest(
                name, {pl.String() if has_words else t.schema[name] for t in typed}
            )
            found = {file: lay.formats[name] for file, lay in files if name in lay.formats}
            if found:
                formats[name] = _agreed_format(name, found, is_text)
        return cls(pl.Schema(dtypes), formats, contents, is_text, source)

    def conform(self, batch: Table, file: str) -> Table:
        """A batch of one file, in the whole table's order of columns, types and formats."""
        frame, names = batch.frame, self.schema.names()
        if frame.schema != self.schema:
            _check_names(file, frame.columns, names)
            frame = pl.DataFrame([_cast(frame[name], self.schema[name], file) for name in names])
        return replace(
            batch,
            cells=frame,
            names=tuple(names),
            notes=(*self.notes, *(f"{printable(file)}: {note}" for note in batch.notes)),
            source=self.source,
            native=None,
            lines=None,
            formats={
                name: settled.otherwise(batch.formats.get(name, settled))
                for name, settled in self.formats.items()
            },
        )


def _content(series: pl.Series, cell_format: CellFormat | None) -> str | None:
    """`cell_format` is given for a file in which every cell is text."""
    dtype = series.dtype
    if series.null_count() == len(series):
        return None
    if cell_format is not None and dtype == pl.String:
        return _written_content(series.drop_nulls().head(_PREVIEW_ROWS), cell_format)
    if dtype.is_numeric():
        return "numbers"
    if cells.is_date(series):
        return "dates"
    return (
        "text" if dtype in (pl.String, pl.Categorical, pl.Enum) else f"{dtype.base_type()} values"
    )


def _written_content(text: pl.Series, cell_format: CellFormat) -> str | None:
    words = cells.as_words(text)
    is_blank = words.is_in(list(MISSING_AMONG_NUMBERS))
    text = text.filter(~is_blank & ~words.str.contains(f"^(?:{PLAIN_PLACEHOLDER.pattern})$"))
    if not text.str.contains(r"\d").any():
        return "text" if len(text) >= _FEWEST_WORDS else None
    values = cells.read_numbers(text, cell_format).known
    are_numbers = len(values) > 0.9 * len(text) and len(np.unique(values)) > _MANY_VALUES
    return "numbers" if are_numbers else None


def _agreed(column: str, by_file: Mapping[str, Hashable], claim: str) -> Any:
    """The one answer of all the files that give any."""
    known = {file: answer for file, answer in by_file.items() if answer is not None}
    usual = mode(known.values()) if known else None
    for file, answer in known.items():
        if answer != usual:
            other = next(name for name in known if known[name] == usual)
            raise InputError(
                f"In {printable(file)}, column {column!r} {claim.format(answer)}, but in "
                f"{printable(other)} it {claim.format(usual)}. {_REMEDY}"
            )
    return usual


def _agreed_format(column: str, found: Mapping[str, CellFormat], is_text: bool) -> CellFormat:
    orders = {None: None, True: "day", False: "month"}
    first = _agreed(column, {f: orders[s.day_first] for f, s in found.items()}, "puts the {} first")
    marks = {file: each.decimal for file, each in found.items() if each.decimal}
    if is_text:  # in a typed file, a comma between digits is more often a list than a number
        _agreed(column, marks, "has the decimal mark {!r}")
    decimal = mode(marks.values()) if marks else None
    return CellFormat(
        decimal,
        None if first is None else first == "day",
        guesses_decimal=all(each.guesses_decimal or not each.decimal for each in found.values()),
        guesses_order=all(each.guesses_order or each.day_first is None for each in found.values()),
    )


def _check_names(file: str, found: Sequence[str], wanted: Sequence[str]) -> None:
    for fault, some, others in (("lacks", wanted, set(found)), ("has", found, set(wanted))):
        if odd := [repr(name) for name in some if name not in others]:
            raise InputError(
                f"Unlike the rest of the table, {printable(file)} {fault} {listed(odd)} among "
                f"its columns. {_REMEDY}"
            )


def _widest(column: str, dtypes: set[pl.DataType]) -> pl.DataType:
    blanks = [pl.DataFrame(schema={column: dtype}) for dtype in sorted(dtypes, key=str)]
    try:
        return pl.concat(blanks, how="vertical_relaxed").dtypes[0]
    except pl.exceptions.PolarsError:
        return blanks[0].dtypes[0]  # a file that cannot be cast to it is named when it is read


def _cast(series: pl.Series, dtype: pl.DataType, file: str) -> pl.Series:
    if series.null_count() == len(series):
        return pl.Series(series.name, dtype=dtype).clear(len(series))
    try:
        return cells.as_text(series) if dtype == pl.String else series.cast(dtype)
    except pl.exceptions.PolarsError:
        raise InputError(
            f"In {printable(file)}, column {series.name!r} is of type {series.dtype}, but "
            f"elsewhere of type {dtype}. {_REMEDY}"
        ) from None
