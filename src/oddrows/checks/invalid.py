"""Cells that hold no usable value: a word among numbers, an infinity, a sentinel, another unit."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from oddrows.arrays import Floats
from oddrows.checks.check import Check, Diagnosis, SuspectCells
from oddrows.checks.named_cells import NamedCells
from oddrows.explain.findings import STANDS_FOR_MISSING, probably
from oddrows.preprocess.columns import Column, Kind
from oddrows.preprocess.encoded import Encoded
from oddrows.preprocess.encoder import Encoder
from oddrows.preprocess.systematic.units import OtherUnit
from oddrows.table.table import Table
from oddrows.text import quoted


@dataclass(frozen=True, eq=False)
class InvalidCells(Check):
    def find(self, cells: NamedCells) -> Iterator[SuspectCells]:
        table, encoder, encoded = cells.table, cells.encoder, cells.encoded
        yield from _systematic_errors(encoder, encoded)
        if encoded.invalid is None:
            return
        for j in np.flatnonzero(encoded.invalid.any(axis=0)):
            column, rows = encoder.columns[j], np.flatnonzero(encoded.invalid[:, j])
            yield SuspectCells(column.name, rows, np.inf, partial(_diagnose, table, column))


def _diagnose(table: Table, column: Column, row: int) -> Diagnosis:
    wanted = "a finite number" if column.kind == Kind.NUMBER else f"a {column.kind}"
    if column.cell_format.unit:
        wanted = f"a number in {column.cell_format.unit}"
    cell = quoted(table.cell(row, column.name))
    return Diagnosis(
        f"{column.name} is not {wanted}", f"{column.name} is {cell}, which is not {wanted}"
    )


def _systematic_errors(encoder: Encoder, encoded: Encoded) -> Iterator[SuspectCells]:
    if encoded.unblanked is None:
        return
    for column, cells in zip(encoder.columns, encoded.unblanked.T, strict=True):
        for value in column.sentinels:
            diagnose = partial(_sentinel, f"{column.name} is {column.format_in_full(value)}")
            yield SuspectCells(column.name, np.flatnonzero(cells == value), np.inf, diagnose)
        for unit in column.other_units:
            rows = np.flatnonzero(unit.holds(cells) & ~np.isin(cells, column.sentinels))
            diagnose = partial(_other_unit, column, unit, cells)
            yield SuspectCells(column.name, rows, np.inf, diagnose)


def _sentinel(cause: str, row: int) -> Diagnosis:
    return Diagnosis(cause, cause + STANDS_FOR_MISSING)


def _other_unit(column: Column, unit: OtherUnit, cells: Floats, row: int) -> Diagnosis:
    right = column.format_in_full(unit.converted(cells[row]))
    return Diagnosis(
        f"{column.name} is {unit.describe()}",
        f"{column.name} is {column.format_in_full(cells[row])}, one of many values that are "
        f"{unit.describe()}{probably(right)}",
        right,
    )
