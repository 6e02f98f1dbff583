"""From a table to the one matrix that every detector reads."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Annotated

import numpy as np

from oddrows.arrays import Floats
from oddrows.errors import InputError, close_match
from oddrows.methods.subsets import spaced
from oddrows.parsing.formats import CellFormat
from oddrows.preprocess.blanking import with_systematic_errors
from oddrows.preprocess.columns import Column, Kind, digits_to_tell_apart
from oddrows.preprocess.encoded import Encoded
from oddrows.preprocess.identifiers import may_be_codes_or_dates
from oddrows.preprocess.later import YEARS_AHEAD, LaterRange, without_later_values
from oddrows.preprocess.left_out import (
    FREE_TEXT,
    IDENTIFIER,
    IGNORED,
    NOT_CHOSEN,
    UNUSABLE,
    describe_left_out,
    left_out_by_name,
    left_out_by_values,
    nothing_to_score,
)
from oddrows.preprocess.time_columns import later_ranges_of
from oddrows.schema import Shape, require
from oddrows.table.table import Table
from oddrows.text import counted, listed, quoted

if TYPE_CHECKING:
    from oddrows.preprocess.cells import ParsedColumn

_PREVIEW_ROWS = 64


@dataclass(frozen=True)
class Encoder:
    """The columns that are scored and how each is read, as decided at fit."""

    columns: Annotated[tuple[Column, ...], Shape("columns")]
    #: Name to reason, for each column that is carried along but not scored.
    left_out: dict[str, str]
    #: All the training table's columns, and whether they had real names.
    names: tuple[str, ...]
    has_names: bool

    @classmethod
    def fit(
        cls,
        table: Table,
        kinds: Collection[Kind] = tuple(Kind),
        columns: Sequence[str | int] | None = None,
        ignore: Sequence[str | int] | None = None,
        keep_constant: bool = False,
    ) -> tuple[Encoder, Encoded]:
        """Infer the column kinds, and encode the training table in the same pass.

        `keep_constant` keeps every column that can be read, as a model fitted elsewhere needs.
        """
        keep_all = keep_constant or columns is not None
        reasons = left_out_by_name(table, columns, ignore, keep_all)
        wanted = [j for j, name in enumerate(table.names) if name not in reasons]
        found, encoded, unreadable = _read_training(table, wanted, keep_all)
        reasons |= unreadable
        if not keep_constant:
            reasons |= left_out_by_values(table, found, encoded, keep_all)
        for column in found:
            if column.kind not in kinds:
                reasons.setdefault(column.name, f"{UNUSABLE} {column.kind.plural}")

        left_out = {name: reasons[name] for name in table.names if name in reasons}
        for name, reason in left_out.items():
            if columns is not None and reason not in (NOT_CHOSEN, IGNORED):
                raise InputError(f"Column {name!r} cannot be scored ({reason}). Choose others.")
        kept = [j for j, column in enumerate(found) if column.name not in left_out]
        if not kept:
            raise nothing_to_score(table, left_out)
        encoded = encoded.select(kept)
        scored = tuple(found[j] for j in kept)
        if not keep_constant:
            scored = with_systematic_errors(scored, encoded.values)
            encoded = encoded.without_systematic_errors(_affected_columns(scored))
        scored = _with_digits(scored, encoded.values)
        scored = _with_later_ranges(scored, encoded.values, table.has_names and not keep_constant)
        return cls(scored, left_out, table.names, table.has_names), encoded

    def encode(self, table: Table) -> Encoded:
        """Encode new rows. Systematic errors, and values in a `LaterRange`, count as missing."""
        encoded = self.read(table).without_systematic_errors(self._affected)
        if not self._later_ranges:
            return encoded
        positions = self.positions_in(table)
        values = without_later_values(
            encoded.values, self._later_ranges, lambda j: table.series(positions[j])
        )
        return encoded._replace(values=values)

    def read(self, table: Table) -> Encoded:
        """The scored cells as they are. Columns are matched by name where both have names."""
        positions = self.positions_in(table)
        if table.is_array and self._is_numeric:
            return Encoded.of_array(table, positions)
        read = [read_cells(table, *pair) for pair in zip(positions, self.columns, strict=True)]
        return Encoded.of_columns(read, len(table))

    @cached_property
    def places(self) -> dict[str, int]:
        """Each scored column's position in the encoded values, by name."""
        return {column.name: j for j, column in enumerate(self.columns)}

    @cached_property
    def _later_ranges(self) -> dict[int, LaterRange]:
        return {
            j: column.later_range for j, column in enumerate(self.columns) if column.later_range
        }

    @cached_property
    def _affected(self) -> list[tuple[int, Column]]:
        return _affected_columns(self.columns)

    @cached_property
    def _is_numeric(self) -> bool:
        return all(column.kind == Kind.NUMBER for column in self.columns)

    @cached_property
    def _training_positions(self) -> list[int]:
        return [j for j, name in enumerate(self.names) if name not in self.left_out]

    def _matches_by_position(self, table: Table) -> bool:
        return not (table.has_names and self.has_names)

    def has_wrong_width(self, table: Table) -> bool:
        """Whether columns must be matched by position, and their numbers differ."""
        return self._matches_by_position(table) and len(table.names) != len(self.names)

    def position_in(self, table: Table, name: str) -> int | None:
        """Where one of the training table's columns is in another table, if it is there."""
        if self._matches_by_position(table):
            return self.names.index(name)
        return self.position_by_name(table, name)

    def position_by_name(self, table: Table, name: str) -> int | None:
        """In any case or spacing, unless that spelling is another training column's."""
        position = table.position(name)
        stands_for_another = position is not None and (
            table.names[position] != name and table.names[position] in self.names
        )
        return None if stands_for_another else position

    def positions_in(self, table: Table) -> list[int]:
        """Where each scored column is in another table."""
        if self.has_wrong_width(table):
            raise InputError(
                f"The table has {counted(len(table.names), 'column')}, and the model was "
                f"fitted on {len(self.names):,}. Without names, they are matched by position."
            )
        if table.names == self.names or self._matches_by_position(table):
            return self._training_positions
        positions: dict[int, str] = {}
        absent = []
        for column in self.columns:
            position = self.position_in(table, column.name)
            if position is None or position in positions:
                absent.append(column.name)
            else:
                positions[position] = column.name
        if absent:
            unused = [name for name in table.names if name not in self.names]
            raise InputError(
                f"The table lacks {counted(len(absent), 'column')} that the model scores: "
                f"{listed([repr(name) for name in absent])}. "
                + (close_match(absent[0], unused) or "Add what is missing, or fit without it.")
            )
        return list(positions)

    @property
    def name_column(self) -> str | None:
        """The column by which people would name a row: an identifier, or else free text."""
        for wanted in (IDENTIFIER, FREE_TEXT):
            for name, reason in self.left_out.items():
                if reason == wanted:
                    return name
        return None

    def describe(self) -> list[str]:
        """Sentences on which columns are scored and how, and which are left out and why."""
        used = {kind: [c.name for c in self.columns if c.kind == kind] for kind in Kind}
        endings = {Kind.DATE: f" New rows may be up to {YEARS_AHEAD} years later."}
        times = [c.name for c in self.columns if c.later_range and c.kind != Kind.DATE]
        mixed = [c.name for c in self.columns if c.cell_format.mixes_currencies]
        placeholders = [
            f"{quoted(word)} in {column.name}"
            for column in self.columns
            for word in column.cell_format.placeholders
        ]
        placeholders += [
            line for column in self.columns for line in column.describe_systematic_errors()
        ]
        return [
            *(
                f"Scored as {kind.plural}: {listed(names)}.{endings.get(kind, '')}"
                for kind, names in used.items()
                if names
            ),
            *([f"May move on with time in new rows: {listed(times)}."] if times else []),
            *([f"Counted as missing: {listed(placeholders)}."] if placeholders else []),
            *([f"Currencies are mixed, and not converted, in: {listed(mixed)}."] if mixed else []),
            *describe_left_out(self.left_out),
        ]

    def validate(self) -> None:
        require(len(set(self.names)) == len(self.names), "the column names differ")
        scored = [name for name in self.names if name not in self.left_out]
        require([c.name for c in self.columns] == scored, "each column is scored or left out")


def read_cells(table: Table, position: int, column: Column) -> ParsedColumn:
    """One of a table's columns, read as `column` was."""
    from oddrows.preprocess.cells import as_text, read_column

    cell_format = table.formats.get(table.names[position], CellFormat())
    series = table.series(position)
    if cell_format.guesses_decimal and column.cell_format.decimal == ",":
        # The guess of a point came from a sample of the first rows.
        has_points = as_text(series).str.contains(".", literal=True).any()
        cell_format = cell_format._replace(guesses_decimal=not has_points)
    return read_column(series, column, cell_format.given(column.cell_format))


def _read_training(
    table: Table, wanted: list[int], keep_all: bool
) -> tuple[list[Column], Encoded, dict[str, str]]:
    """The readable columns and their cells, and why each of the others is left out."""
    doubts = (may_be_codes_or_dates(table.names[j], table.cells[:, j]) for j in wanted)
    if table.is_array and not (table.has_names and any(doubts)):
        is_single = table.cells.dtype == np.float32
        numbers = [Column(table.names[j], Kind.NUMBER, single_precision=is_single) for j in wanted]
        return numbers, Encoded.of_array(table, wanted), {}
    from oddrows.preprocess.inference import infer_column_at

    columns, read, reasons = [], [], {}
    for position in wanted:
        found = infer_column_at(table, position, keep_all)
        if found.left_out:
            reasons[table.names[position]] = found.left_out
        else:
            columns.append(found.column)
            read.append(found.cells)
    return columns, Encoded.of_columns(read, len(table)), reasons


def _affected_columns(columns: Sequence[Column]) -> list[tuple[int, Column]]:
    return [(j, column) for j, column in enumerate(columns) if column.has_systematic_errors]


def _with_digits(columns: Sequence[Column], values: Floats) -> tuple[Column, ...]:
    sample = np.sort(spaced(values, _PREVIEW_ROWS), axis=0)
    counts = np.count_nonzero(sample == sample, axis=0)
    quartiles = np.take_along_axis(sample, np.array([counts // 4, counts * 3 // 4]), axis=0)
    digits = [digits_to_tell_apart(abs(high), high - low) for low, high in quartiles.T.tolist()]
    return tuple(
        column if needed == column.digits else replace(column, digits=needed)
        for column, needed in zip(columns, digits, strict=True)
    )


def _with_later_ranges(
    columns: Sequence[Column], values: Floats, has_names: bool
) -> tuple[Column, ...]:
    return tuple(
        replace(column, later_range=later_range) if later_range else column
        for column, later_range in zip(
            columns, later_ranges_of(columns, values, has_names), strict=True
        )
    )
