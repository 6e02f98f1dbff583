"""A change to one cell of a file."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from oddrows.table.table import Table

#: Where a piece of text starts and ends, and what replaces it.
Replacement = tuple[int, int, str]


class Change(NamedTuple):
    row: int
    column: str
    old: str
    #: The new cell: for a file of text, and for a format whose cells have types.
    text: str
    value: object


class UnpatchableError(Exception):
    """The file does not hold a cell where and as it was read."""


def by_place(changes: Sequence[Change], table: Table) -> dict[tuple[int, int], Change]:
    """By the line on which the row starts, or the sheet's row, and by field; both from 0."""
    if table.lines is None:
        raise UnpatchableError
    return {(int(table.lines[c.row]) - 1, table.fields[c.column]): c for c in changes}


def edited(text: str, edits: Iterable[Replacement]) -> str:
    pieces: list[str] = []
    done = 0
    for start, end, new in sorted(edits):
        pieces += text[done:start], new
        done = end
    return "".join([*pieces, text[done:]])
