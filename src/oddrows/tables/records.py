"""Parquet and JSON Lines, whose cells have types of their own."""

from __future__ import annotations

import json
import os
import re
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import polars as pl

from oddrows.errors import InputError, NoRowsError
from oddrows.tables.limits import check_block, check_width
from oddrows.tables.table import Table

_STDERR = 2
_BATCH_CELLS = 4_000_000
# Python writes these words, which JSON lacks. Strings are matched so as to be passed over.
_NOT_FINITE = re.compile(rb'"(?:[^"\\\n]++|\\.)*+"?|NaN|-?Infinity')
_AS_JSON = {b"NaN": b"null", b"Infinity": b'"inf"', b"-Infinity": b'"-inf"'}


def read_parquet(source: Path | bytes, rows: int | None, span: range | None) -> Iterator[Table]:
    file = pl.scan_parquet(source, glob=False, hive_partitioning=False)
    if span is not None:
        file = file.slice(span.start, len(span))
    with _panics_unprinted():
        width = len(file.collect_schema())
    check_width(width)
    if rows is None:
        yield _table(_collected(file))
        return
    rows = min(rows, _BATCH_CELLS // max(width, 1))
    start = 0
    while len(frame := _collected(file.slice(start, rows))) or not start:
        yield _table(frame)
        start += rows


def _collected(file: pl.LazyFrame) -> pl.DataFrame:
    with _panics_unprinted():
        return file.collect()


@contextmanager
def _panics_unprinted() -> Iterator[None]:
    """On some damaged files Polars prints a stack trace of its own before it raises.

    Standard error belongs to the whole process, so it is left alone if other threads may need it.
    """
    if threading.active_count() > 1 or sys.__stderr__ is None:
        yield
        return
    saved = os.dup(_STDERR)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), _STDERR)
        yield
    finally:
        os.dup2(saved, _STDERR)
        os.close(saved)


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
        raise NoRowsError("it has no rows.")


def _parsed(block: bytes, first_line: int) -> pl.DataFrame:
    if b"NaN" in block or b"Infinity" in block:
        block = _NOT_FINITE.sub(lambda found: _AS_JSON.get(found[0], found[0]), block)
    try:
        schema = pl.scan_ndjson(block, infer_schema_length=None).collect_schema()
        check_block(block.count(b"\n"), _count_fields(pl.Struct(schema)))
        return pl.read_ndjson(block, schema=schema)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
        _refuse_bad_line(block, first_line)
        raise


def _count_fields(dtype: Any) -> int:
    if isinstance(dtype, pl.Struct):
        return sum(_count_fields(field.dtype) for field in dtype.fields)
    return _count_fields(dtype.inner) if isinstance(dtype, pl.List) else 1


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
