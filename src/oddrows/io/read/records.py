"""Parquet and JSON Lines, whose cells have types of their own."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import polars as pl

from oddrows.errors import InputError, NoRowsError, TooLargeError
from oddrows.table.frames import from_columns
from oddrows.table.limits import DEEPEST_NESTING, check_block, check_width
from oddrows.table.table import Table

_BATCH_CELLS = 4_000_000
_KEY = re.compile(rb'"([^"\n]*)" ?:')
_SAMPLE_BYTES = 200_000
_MANY_KEYS = 500


def read_parquet(source: Path | bytes, rows: int | None, span: range | None) -> Iterator[Table]:
    file = pl.scan_parquet(source, glob=False, hive_partitioning=False)
    if span is not None:
        file = file.slice(span.start, len(span))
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
        raise NoRowsError("it has no rows.")


def _parsed(block: bytes, first_line: int) -> pl.DataFrame:
    if len(set(_KEY.findall(block, 0, _SAMPLE_BYTES))) > _MANY_KEYS:
        check_block(block.count(b"\n"), len(set(_KEY.findall(block))))
    try:
        file = pl.scan_ndjson(block, infer_schema_length=None)
        _check_nesting(list(file.collect_schema().values()))
        return file.collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
        # Python also takes NaN, huge integers and keys of mixed type, and can name a bad line.
        lines = enumerate(block.split(b"\n"), first_line)
        return from_columns([_record(line, number) for number, line in lines if line.strip()])


def _check_nesting(dtypes: list[Any]) -> None:
    for _ in range(DEEPEST_NESTING + 1):
        lists = [dtype.inner for dtype in dtypes if isinstance(dtype, pl.List)]
        dtypes = lists + [f.dtype for t in dtypes if isinstance(t, pl.Struct) for f in t.fields]
    if dtypes:
        raise TooLargeError(
            f"its cells are nested more deeply than the limit of {DEEPEST_NESTING}. Flatten them."
        )


def _record(line: bytes, number: int) -> dict[str, Any]:
    try:
        record = json.loads(line)
        return {k: json.dumps(v) if isinstance(v, list | dict) else v for k, v in record.items()}
    except (ValueError, RecursionError, AttributeError):
        is_array = line.lstrip().startswith(b"[")
        remedy = " Turn a JSON array into JSON Lines with jq -c '.[]'." if is_array else ""
        raise InputError(
            f"line {number:,} is not one JSON object, as each line must be.{remedy}"
        ) from None


def _table(frame: pl.DataFrame) -> Table:
    if not frame.width:
        raise InputError("it has no columns.")
    frame = from_columns(frame)
    return Table(frame, tuple(frame.columns), has_names=True)
