"""The one type for every kind of table that a user may bring."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from oddrows.arrays import Ints
from oddrows.errors import InputError, did_you_mean
from oddrows.forking import check_polars_usable
from oddrows.parsing.formats import CellFormat
from oddrows.parsing.words import cell_text
from oddrows.table.inputs import is_pandas
from oddrows.table.names import name_key

if TYPE_CHECKING:
    import polars as pl

USUAL_SEPARATORS = ",;\t|"


class FileStyle(NamedTuple):
    """How a file of text or a workbook was saved, so that results can be saved alike."""

    separator: str = ","
    decimal: str = "."
    encoding: str = "utf-8"
    #: A pattern for what was counted as the end of a line.
    line_break: str = "\n"
    #: Whether it was anything but plain UTF-8, which Excel reads rightly only after a BOM.
    needs_bom: bool = False
    #: Whether NA means a missing cell in every column, as it does unquoted in a file from R.
    na_is_missing: bool = False
    #: For a workbook: the sheet that was read, and all its sheets.
    sheet: str | None = None
    sheets: tuple[str, ...] = ()

    @property
    def from_workbook(self) -> bool:
        return self.sheet is not None

    @property
    def usual_separator(self) -> str:
        """The file's own, or a comma in place of a rare one."""
        return self.separator if self.separator in USUAL_SEPARATORS else ","


@dataclass(frozen=True, eq=False)
class Table:
    """Cells as the user gave them: a numeric array, or a Polars frame."""

    cells: Any
    #: Column names. Without a header they are x0, x1, ... and columns are matched by position.
    names: tuple[str, ...]
    has_names: bool
    #: What was done in reading, in sentences for the user.
    notes: tuple[str, ...] = ()
    #: The file's name, or what kind of frame it was.
    source: str = "array"
    #: The pandas or Arrow frame that the first columns came from.
    native: Any = None
    #: For a file: how each column of text writes numbers and dates, the same for all batches.
    formats: Mapping[str, CellFormat] = field(default_factory=dict)
    #: For a workbook, or a file in which every cell was read as text.
    style: FileStyle | None = None
    #: The columns known to be identifiers: a saved pandas index, or the row numbers of a sample.
    identifier_columns: Sequence[str] = ()
    #: Where each row starts in a file of text or a sheet, counted from 1 as an editor shows it.
    lines: Ints | None = None
    #: Each column's position, from 0, among a line's fields or a sheet's columns.
    fields: Mapping[str, int] = field(default_factory=dict)
    #: For rows that are to be explained: the table in which they were scored, and their places.
    excerpt_of: tuple[Table, Ints] | None = None
    #: Whether the cells are our own copy, which the user cannot change.
    is_snapshot: bool = False

    @classmethod
    def of_typed(cls, frame: pl.DataFrame, **fields: Any) -> Table:
        """From a file whose columns have names and types of their own, such as Parquet."""
        from oddrows.table import frames

        if not frame.width:
            raise InputError("it has no columns.")
        frame = frames.from_columns(frame)
        return cls(frame, tuple(frame.columns), has_names=True, **fields)

    @classmethod
    def concat(cls, tables: Sequence[Table]) -> Table:
        """Batches of one file, end to end."""
        import polars as pl

        frames = [table.frame for table in tables]
        styles = [table.style for table in tables if table.style]
        style = styles[-1] if styles else None
        if style and len({each.na_is_missing for each in styles}) > 1:
            frames = [pl.DataFrame([*map(t.series, range(len(t.names)))]) for t in tables]
            style = style._replace(na_is_missing=False)
        cells = pl.concat(frames, how="diagonal_relaxed")
        notes = tuple(dict.fromkeys(note for table in tables for note in table.notes))
        lines = [table.lines for table in tables if table.lines is not None]
        return replace(
            tables[-1],
            cells=cells,
            names=tuple(cells.columns),
            notes=notes,
            native=None,
            style=style,
            lines=np.concatenate(lines) if len(lines) == len(tables) else None,
        )

    def __len__(self) -> int:
        return len(self.cells)

    @property
    def is_array(self) -> bool:
        return isinstance(self.cells, np.ndarray)

    @property
    def is_delimited(self) -> bool:
        return self.style is not None and not self.style.from_workbook

    @property
    def line_word(self) -> str:
        return "sheet row" if self.style and self.style.from_workbook else "line"

    @cached_property
    def frame(self) -> pl.DataFrame:
        """The cells as a Polars frame."""
        check_polars_usable()
        if not self.is_array:
            return self.cells
        from oddrows.table import frames

        if self.native is None:
            return frames.from_array(self.cells, self.names)
        return frames.from_pandas(self.native, self.names)

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.names)}

    @cached_property
    def _names_by_key(self) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for name in self.names:
            names.setdefault(name_key(name), []).append(name)
        return names

    def position(self, name: str) -> int | None:
        """Where the column of this name is, or the only one that differs in case or spacing."""
        if name in self._positions:
            return self._positions[name]
        alike = self._names_by_key.get(name_key(name), [])
        return self._positions[alike[0]] if len(alike) == 1 else None

    def find(self, column: str | int) -> str:
        """The exact name of a column that is given by name, or by position from 0."""
        width = len(self.names)
        if isinstance(column, Integral) and -width <= int(column) < width:
            return self.names[int(column)]
        if (position := self.position(name := str(column))) is not None:
            return self.names[position]
        if name.isdecimal() and len(name) < 10 and int(name) < width:
            return self.names[int(name)]
        raise InputError(f"There is no column {name!r}. {did_you_mean(name, self.names)}")

    def find_position(self, column: str | int) -> int:
        """The position of the column that `find` gives."""
        return self._positions[self.find(column)]

    def cell(self, row: int, name: str) -> object:
        """One cell, as typed."""
        return self.cells_at(np.array([row]), name)[0]

    def cells_at(self, rows: Ints, name: str) -> list[Any]:
        position = self.find_position(name)
        if self.is_array:
            return self.cells[rows, position].tolist()
        from oddrows.table.far_dates import python_cells

        series = self.cells.to_series(position)
        # For one row, a slice is a hundred times quicker.
        return python_cells(series.slice(rows[0], 1) if len(rows) == 1 else series.gather(rows))

    def series(self, position: int) -> pl.Series:
        """One column, in which the file's own word for a missing cell is null."""
        check_polars_usable()
        series = self.frame.to_series(position)
        if self.style and self.style.na_is_missing:
            return series.set(series == "NA", None)
        return series

    def column(self, name: str | int) -> NDArray[Any]:
        """One column's cells, to serve as labels. None or NaN is missing."""
        position = self.find_position(name)
        if self.is_array and self.native is None:
            return self.cells[:, position]
        if self.is_array:
            return self.native.iloc[:, position].to_numpy()
        series = self.series(position)
        if series.dtype.is_integer() and series.has_nulls():
            return np.array(series.to_list(), dtype=object)
        return series.to_numpy()

    def text_rows(self, indices: Ints) -> list[list[str]]:
        """Some rows' cells as text for display; a missing cell is blank."""
        part = self.take(indices)
        if self.is_array and self.native is None:
            return [[cell_text(cell) for cell in row] for row in part.cells.tolist()]
        from oddrows.table.far_dates import python_rows

        return [[cell_text(cell) for cell in row] for row in python_rows(part.frame)]

    def take(self, rows: Ints) -> Table:
        rows = np.asarray(rows, dtype=np.int64)
        native = None if self.native is None else self.native.take(rows)
        lines = None if self.lines is None else self.lines[rows]
        return replace(self, cells=self.cells[rows], native=native, lines=lines, excerpt_of=None)

    def excerpt(self, rows: Ints) -> Table:
        """As `take`, but it refers to this whole table, so that each row's neighbours are known."""
        return replace(self.take(rows), excerpt_of=(self, np.asarray(rows, dtype=np.int64)))

    def slice(self, start: int, length: int) -> Table:
        """Some of a file's rows, with no copy."""
        lines = None if self.lines is None else self.lines[start : start + length]
        return replace(self, cells=self.cells.slice(start, length), lines=lines)

    def drop(self, name: str | int) -> Table:
        """The table without one column, such as its labels."""
        position = self.find_position(name)
        kept = [j for j in range(len(self.names)) if j != position]
        if not kept:
            raise InputError(f"{self.names[position]!r} is the only column: none is left to score.")
        return self.select(kept)

    def select(self, kept: list[int]) -> Table:
        """The columns at these positions."""
        names = tuple(self.names[j] for j in kept)
        return replace(self, cells=self.cells[:, kept], names=names, native=self._native_at(kept))

    def _native_at(self, positions: list[int]) -> Any:
        if self.native is None:
            return None
        own = [j for j in positions if j < self.native.shape[1]]
        return self.native.iloc[:, own] if is_pandas(self.native) else self.native.select(own)
