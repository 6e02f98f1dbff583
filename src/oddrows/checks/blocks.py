"""The cells that the encoder set aside as sentinels, or as being in another unit."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np

from oddrows.arrays import Floats
from oddrows.checks.check import Diagnosis, SuspectCells
from oddrows.preprocess.columns import Column
from oddrows.preprocess.encoder import Encoded, Encoder
from oddrows.preprocess.units import UnitBlock


def block_faults(encoder: Encoder, encoded: Encoded) -> Iterator[SuspectCells]:
    if encoded.with_blocks is None:
        return
    for column, cells in zip(encoder.columns, encoded.with_blocks.T, strict=True):
        for value in column.sentinels:
            diagnose = partial(_sentinel, column, value)
            yield SuspectCells(column.name, np.flatnonzero(cells == value), np.inf, diagnose)
        for block in column.unit_blocks:
            rows = np.flatnonzero(block.holds(cells) & ~np.isin(cells, column.sentinels))
            diagnose = partial(_other_unit, column, block, cells)
            yield SuspectCells(column.name, rows, np.inf, diagnose)


def _sentinel(column: Column, value: float, row: int) -> Diagnosis:
    cause = f"{column.name} is {column.format(value)}"
    return Diagnosis(cause, f"{cause}, which seems to stand for a missing value")


def _other_unit(column: Column, block: UnitBlock, cells: Floats, row: int) -> Diagnosis:
    right = column.format(block.converted(cells[row]))
    return Diagnosis(
        f"{column.name} is {block.describe()}",
        f"{column.name} is {column.format(cells[row])}, one of a block of values that are "
        f"{block.describe()}; probably {right}",
        right,
    )
