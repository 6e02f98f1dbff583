"""Parquet and JSON Lines, whose cells have types of their own."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import polars as pl

from oddrows.errors import InputError
from oddrows.tables.limits import check_width
from oddrows.tables.table import Table

_BATCH_CELLS = 4_000_000
# Python writes these words, which JSON lacks. Strings are matched so as to be passed over.
_NOT_FINITE = re.compile(rb'"(?:[^"\\\n]++|\\.)*+"?|NaN|-?Infinity')
_AS_JSON = {b"NaN": b"null", b"Infinity": b'"inf"', b"-Infinity": b'"-inf"'}


def read_parquet(source: Path | bytes, rows: int | None) -> Iterator[Table]:
    file = pl.scan_parquet(source, glob=False, hive_partitioning=False)
    width = len(file.collect_schema())
    check_width(width)
    if rows is None:
        yield _table(file.collect())
        return
    rows = min(rows, _BATCH_CELLS // max(width, 1))
    start = 0
    while len(frame := file.slice(start, rows).collect()) or not start:
        yield _table(frame)
        start += rows


def read_json_lines(blocks: Iterable[bytes]) -> Iterator[Table]:
    """Each block has the keys of those before it, and any of its own after them."""
    known, line = pl.DataFrame(), 1
    for block in blocks:
        if not block.isspace():
            frame = _parsed(block, line)
            frame = pl.concat([known, frame], how="diagonal_relaxed")
            known = pl.DataFrame(schema=dict.fromkeys(frame.columns, pl.Null))
            yield _table(frame)
        line += block.count(b"\n")
    if not known.width:
        raise InputError("it has no rows.")


def _parsed(block: bytes, first_line: int) -> pl.DataFrame:
    if b"NaN" in block or b"Infinity" in block:
        block = _NOT_FINITE.sub(lambda found: _AS_JSON.get(found[0], found[0]), block)
    try:
        return pl.read_ndjson(block, infer_schema_length=None)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
        _refuse_bad_line(block, first_line)
        raise


def _refuse_bad_line(block: bytes, first_line: int) -> None:
    for number, line in enumerate(block.split(b"\n"), first_line):
        try:
            is_record = not line.strip() or isinstance(json.loads(line), dict)
        except (ValueError, RecursionError):
            is_record = False
        if not is_record:
            raise InputError(f"line {number:,} is not one JSON object, as each line must be.")


def _table(frame: pl.DataFrame) -> Table:
    if not frame.width:
        raise InputError("it has no columns.")
    return Table(frame, tuple(frame.columns), has_names=True)
