"""JSON, as one document or as a record on each line."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from oddrows.errors import InputError, NoRowsError, TooLargeError
from oddrows.table.frames import POLARS_ERRORS, from_rows
from oddrows.table.limits import DEEPEST_NESTING, check_block
from oddrows.table.names import distinct_names
from oddrows.table.table import Table
from oddrows.text import printable

_NEXT_RECORD = re.compile(rb"\}[ \t\r]*\n\s*\{")
_KEY = re.compile(rb'"([^"\n]*)" ?:')
_SAMPLE_BYTES = 200_000
_MANY_KEYS = 500


def is_json_lines(start: bytes) -> bool:
    """Whether a record ends a line and another starts the next, which no single document allows."""
    return bool(_NEXT_RECORD.search(start))


def read_json(content: bytes, encoding: str | None) -> Iterator[Table]:
    """A document's records, which are read as JSON Lines are so that both give the same table."""
    try:
        document = json.loads(content.decode(encoding).lstrip("\ufeff") if encoding else content)
    except json.JSONDecodeError as error:
        if error.msg != "Extra data" and error.doc.strip():
            raise InputError(f"it is not sound JSON: {error}.") from None
        # It is empty, or its first record was too long to show that others follow.
        return read_json_lines([error.doc.rstrip().encode(errors="replace") + b"\n"])
    except RecursionError:
        raise _too_deep() from None
    except ValueError as error:
        raise InputError(f"it is not sound JSON ({printable(error, 100)}).") from None
    lines = "".join(f"{json.dumps(record)}\n" for record in _records_in(document))
    return (replace(part, lines=None) for part in read_json_lines([lines.encode() or b"\n"]))


def _records_in(document: Any, names: Sequence[Any] = ()) -> list[Any]:
    """The shapes that pandas and web services write."""
    if isinstance(document, list):
        width = max((len(row) for row in document if isinstance(row, list)), default=0)
        keys = distinct_names([*map(str, names), *[""] * width][: max(width, len(names))])
        rows = (row if isinstance(row, dict | list) else [row] for row in document)
        return [
            r if isinstance(r, dict) else dict(zip(keys or ["x0"], r, strict=False)) for r in rows
        ]
    if not isinstance(document, dict):
        raise InputError("it is JSON, but holds no table.")
    parts = list(document.values())
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        return _records_in(document["data"], document["columns"])
    tables = [p for p in parts if isinstance(p, list) and p and all(isinstance(r, dict) for r in p)]
    if len(tables) > 1:
        raise InputError("it holds several lists of records. Save the one to check by itself.")
    if tables:
        return tables[0]
    if parts and all(isinstance(part, list) and len(part) == len(parts[0]) for part in parts):
        return [dict(zip(document, row, strict=True)) for row in zip(*parts, strict=True)]
    if parts and all(isinstance(part, dict) for part in parts):
        inner = dict.fromkeys(key for part in parts for key in part)
        # The keys that name rows, and not columns, are numbers or else are the more numerous.
        inner_rank, outer_rank = ((all(map(str.isdecimal, k)), len(k)) for k in (inner, document))
        if inner_rank > outer_rank:
            check_block(len(inner), len(parts))
            rows_by_key = {k: {name: part.get(k) for name, part in document.items()} for k in inner}
        else:
            rows_by_key = document
        if all(map(str.isdecimal, rows_by_key)):
            return list(rows_by_key.values())
        (name,) = distinct_names(["index"], taken=[*inner, *document])
        return [{name: key, **row} for key, row in rows_by_key.items()]
    return [document]


def read_json_lines(blocks: Iterable[bytes]) -> Iterator[Table]:
    """Each block has the keys of those before it, and any of its own after them."""
    known, line = pl.DataFrame(), 1
    for block in blocks:
        if not block.isspace():
            frame = _parsed(block, line)
            frame = pl.concat([known, frame], how="diagonal_relaxed")
            known = pl.DataFrame(schema=dict.fromkeys(frame.columns, pl.Null))
            lines = np.arange(line, line + block.count(b"\n"))
            if len(lines) > len(frame):
                lines = lines[[bool(text.strip()) for text in block.split(b"\n")[:-1]]]
            yield Table.of_typed(frame, lines=lines if len(lines) == len(frame) else None)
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
    except POLARS_ERRORS:
        # Python also takes NaN, huge integers and keys of mixed type, and can name a bad line.
        lines = enumerate(block.split(b"\n"), first_line)
        records = [_record(line, number) for number, line in lines if line.strip()]
        names = list(dict.fromkeys(name for record in records for name in record))
        return from_rows(names, [[record.get(name) for name in names] for record in records])


def _check_nesting(dtypes: list[Any]) -> None:
    for _ in range(DEEPEST_NESTING + 1):
        lists = [dtype.inner for dtype in dtypes if isinstance(dtype, pl.List)]
        dtypes = lists + [f.dtype for t in dtypes if isinstance(t, pl.Struct) for f in t.fields]
    if dtypes:
        raise _too_deep()


def _too_deep() -> TooLargeError:
    return TooLargeError(
        f"its cells are nested more deeply than the limit of {DEEPEST_NESTING}. Flatten them."
    )


def _record(line: bytes, number: int) -> dict[str, Any]:
    try:
        return dict(json.loads(line).items())
    except (ValueError, RecursionError, AttributeError):
        raise InputError(f"line {number:,} is not one JSON object, as each line must be.") from None
