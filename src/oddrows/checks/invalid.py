"""Cells that hold no usable value: a word among numbers, an infinity, or one of a block."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from oddrows.checks.blocks import block_faults
from oddrows.checks.check import Check, Diagnosis, SuspectCells
from oddrows.preprocess.columns import Column, Kind
from oddrows.preprocess.encoder import Encoded, Encoder
from oddrows.table.table import Table
from oddrows.text import quoted


@dataclass(frozen=True, eq=False)
class InvalidCells(Check):
    def find(
        self, table: Table, encoder: Encoder, encoded: Encoded, new: bool
    ) -> Iterator[SuspectCells]:
        yield from block_faults(encoder, encoded)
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
