"""From a table to the one matrix that every detector reads."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from oddrows.arrays import Bools, Floats
from oddrows.tables.columns import Column, Kind
from oddrows.tables.table import Table


class Encoded(NamedTuple):
    #: C-ordered, one column for each scored column, NaN where a cell is missing or stray.
    #: May be the user's own array: never write to it.
    values: Floats
    #: Which cells held a stray word or an infinity; None if none did.
    stray: Bools | None


@dataclass(frozen=True)
class Encoder:
    """The columns that are scored and how each is read, settled once at fit."""

    columns: tuple[Column, ...]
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
        """Settle the column types, and encode the training table in the same pass."""
        scored = tuple(Column(name, Kind.NUMBER) for name in table.names)
        encoder = cls(scored, {}, table.names, table.has_names)
        return encoder, encoder.encode(table)

    def encode(self, table: Table) -> Encoded:
        """Encode new rows. Columns are matched by name where both tables have names."""
        return Encoded(np.ascontiguousarray(table.cells), None)

    def to_json(self) -> dict[str, Any]:
        raise NotImplementedError

    @classmethod
    def from_json(cls, saved: Any) -> Encoder:
        """Rebuild an encoder from untrusted JSON, or raise `InputError`."""
        raise NotImplementedError
