"""A rule as a check: each row that breaks it is a finding."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import product
from typing import TYPE_CHECKING, Annotated

import numpy as np

from oddrows.arrays import Ints
from oddrows.checks.check import Check, Diagnosis, SuspectCells
from oddrows.checks.named_cells import NamedCells
from oddrows.checks.rules.grammar import Parsed, parse, refusal
from oddrows.conventions.calendar import MILLISECONDS_IN_A_DAY
from oddrows.conventions.placeholders import MAY_BE_NAMES
from oddrows.errors import InputError, first_line
from oddrows.explain.findings import RULE_CAUSE
from oddrows.parsing.formats import CellFormat
from oddrows.parsing.words import cell_text
from oddrows.preprocess.columns import Column, Kind
from oddrows.preprocess.encoder import read_cells
from oddrows.preprocess.left_out import IGNORED
from oddrows.schema import Range, require
from oddrows.table.names import name_key
from oddrows.table.table import Table
from oddrows.text import counted, joined, printable

if TYPE_CHECKING:
    import polars as pl


_DECIMAL_PLACES = 10


@dataclass(frozen=True, eq=False)
class Rule(Check):
    """A condition that each row must meet. As in SQL, a blank cell breaks no comparison."""

    text: str
    #: The columns that it names, in order, with the kind that each is read as.
    names: tuple[str, ...]
    kinds: tuple[Kind, ...]
    formats: tuple[CellFormat, ...]
    #: How many of the rows that it was fitted on break it.
    n_broken: Annotated[int, Range(0)] = 0
    #: Those of `names` that the user ignores. Their cells stay out of reasons, which reports show.
    ignored: tuple[str, ...] = ()

    @classmethod
    def of(cls, text: str, cells: NamedCells) -> Rule:
        """Settle how the rule's columns are read, or raise `InputError`."""
        table, encoder = cells.table, cells.encoder
        names = parse(text, table.find).columns
        ignored = tuple(name for name in names if encoder.left_out.get(name) == IGNORED)
        errors = []
        # A code such as 1042 may be meant as a number or as text, and yes as true or as 'yes'.
        for codes_as_text, booleans_as_text in product(
            (False, True), ("'" in text, "'" not in text)
        ):
            columns = [_column(table, name, cells.column(name), codes_as_text) for name in names]
            if booleans_as_text:
                columns = [
                    Column(c.name, Kind.CATEGORY) if c.is_categorical else c for c in columns
                ]
            kinds, formats = zip(*((c.kind, c.cell_format) for c in columns), strict=True)
            try:
                rule = cls(text, names, kinds, formats, ignored=ignored)
                return replace(rule, n_broken=len(rule.broken_rows(cells)))
            except InputError as error:
                errors.append(error)
        raise errors[0]

    @property
    def cause(self) -> str:
        return f"{RULE_CAUSE} {printable(self.text)}"

    def find(self, cells: NamedCells) -> Iterator[SuspectCells]:
        table, rows = cells.table, self.broken_rows(cells)
        yield SuspectCells(table.find(self.names[0]), rows, np.inf, partial(self._diagnose, table))

    def broken_rows(self, cells: NamedCells) -> Ints:
        return cells.cached(("rule", self.text), lambda: self._evaluate(cells.table))

    def _evaluate(self, table: Table) -> Ints:
        import polars as pl

        read = zip(self.names, self.kinds, self.formats, strict=True)
        frame = pl.DataFrame({f"c{k}": _typed(table, *column) for k, column in enumerate(read)})
        try:
            holds = frame.select(pl.sql_expr(self._parsed.sql)).to_series()
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            raise refusal(self.text, self._reworded(error)) from None
        if holds.dtype != pl.Boolean or len(holds) != len(table):
            raise refusal(self.text, "it is no condition, such as price > 0")
        rows = (~holds).arg_true().to_numpy().astype(np.int64)
        return rows[~self._holds_in_decimals(frame[rows])] if len(rows) else rows

    def describe_row(self, table: Table, row: int) -> str:
        """Such as "dropoff is 9:05 and pickup is 9:40"."""
        cells = (printable(cell_text(table.cell(row, name)), 40) for name in self.names)
        clauses = [
            f"{name} is {'not shown' if name in self.ignored else cell or 'blank'}"
            for name, cell in zip(self.names, cells, strict=True)
        ]
        return joined(clauses, "and")

    def describe(self) -> list[str]:
        broken = f"broken in {counted(self.n_broken, 'row')}" if self.n_broken else "never broken"
        return [f"Rule: {printable(self.text)} ({broken} when fitted)."]

    def validate(self) -> None:
        is_aligned = len(self.names) == len(self.kinds) == len(self.formats)
        require(is_aligned and self._parsed.columns == self.names, "a rule lists its columns")

    @cached_property
    def _parsed(self) -> Parsed:
        by_key = {name_key(name): name for name in self.names}

        def find(name: str) -> str:
            return name if name in self.names else by_key.get(name_key(name), name)

        return parse(self.text, find, reads_dates=Kind.DATE in self.kinds)

    def _holds_in_decimals(self, frame: pl.DataFrame) -> np.ndarray:
        """0.1 * 3 = 0.3 is false of binary floats, and true of the numbers that were typed."""
        import polars as pl

        numbers = pl.col(pl.Float64)
        decimals = numbers.cast(pl.Decimal(38, _DECIMAL_PLACES), strict=False)
        is_exact = (decimals.cast(pl.Float64) - numbers).abs() <= 1e-14 * numbers.abs()
        try:
            exact = frame.select(pl.all_horizontal(is_exact.fill_null(True))).to_series()
            holds = frame.with_columns(decimals).select(pl.sql_expr(self._parsed.sql)).to_series()
            return (holds & exact).fill_null(False).to_numpy()
        except pl.exceptions.PolarsError:
            return np.zeros(len(frame), bool)

    def _diagnose(self, table: Table, row: int) -> Diagnosis:
        return Diagnosis(self.cause, f"{self.cause}: {self.describe_row(table, row)}")

    def _reworded(self, error: BaseException) -> str:
        cause = first_line(error)
        for k, name in enumerate(self.names):
            cause = cause.replace(f'"c{k}"', name)
        read = (f"{n} as {kind.plural}" for n, kind in zip(self.names, self.kinds, strict=True))
        return f"{printable(cause, 200)}. It reads {', '.join(read)}"


def _column(table: Table, name: str, scored: Column | None, codes_as_text: bool) -> Column:
    from oddrows.preprocess.inference import infer_column_at

    position = table.find_position(name)
    column = scored or infer_column_at(table, position, keep_identifiers=False).column
    if column.kind != Kind.CATEGORY or codes_as_text:
        return column
    as_number = Column(name, Kind.NUMBER)
    return as_number if read_cells(table, position, as_number).invalid is None else column


def _typed(table: Table, name: str, kind: Kind, cell_format: CellFormat) -> pl.Series:
    import polars as pl

    from oddrows.parsing.booleans import TRUTH_OR_BIT
    from oddrows.preprocess.cells import as_text, as_words, is_flat, without_blanks

    position = table.find_position(name)
    if not is_flat(table.series(position)):
        raise InputError(f"Column {name!r} holds lists or objects, which no rule can read.")
    if kind in (Kind.NUMBER, Kind.DATE):
        read = read_cells(table, position, Column(name, kind, cell_format=cell_format))
        values = pl.Series(read.values, nan_to_null=True)
        if kind == Kind.NUMBER:
            return values
        moments = (values * MILLISECONDS_IN_A_DAY).round().cast(pl.Int64, strict=False)
        return (moments * 1000).cast(pl.Datetime("us"))
    text = as_text(table.series(position))
    if kind == Kind.BOOLEAN:
        return as_words(text).replace_strict(TRUTH_OR_BIT, default=None, return_dtype=pl.Boolean)
    return without_blanks(text, keep=MAY_BE_NAMES)
