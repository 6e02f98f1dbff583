"""Parquet, Arrow and Delta tables."""

import base64
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BytesIO
from pathlib import Path
from typing import IO, Any

import polars as pl

from oddrows.errors import InputError, first_line
from oddrows.io import storage
from oddrows.io.extras import optional_module
from oddrows.io.opening import OpenedFile, damaged
from oddrows.table import frames
from oddrows.table.frames import POLARS_ERRORS
from oddrows.table.limits import check_memory, check_width
from oddrows.table.table import Table
from oddrows.text import printable

_BATCH_CELLS, _MOST_BATCH_ROWS = 4_000_000, 250_000
_CELL_BYTES = 8
_SCHEMA_BYTES = 1_000_000
# Polars panics at a zone such as +05:30. In an Arrow schema, NULs surround each text.
_PART_HOUR_ZONE = re.compile(b"\0" + frames.PART_HOUR_ZONE.encode() + b"\0")


def read_parquet(file: OpenedFile, is_whole: bool, span: range | None) -> Iterator[Table]:
    """With Polars. pyarrow takes over for the types and encodings that Polars lacks."""
    source, n_read = file.file or file.whole(), 0
    if isinstance(source, Path | bytes):
        metadata = pl.read_parquet_metadata(source)
        index_names = frames.saved_index(metadata.get("pandas", "").encode())
        with suppress(*POLARS_ERRORS):
            if not _has_part_hour_zone(metadata):
                scan = _scan_parquet(source, has_arrow_types="ARROW:schema" in metadata)
                scan = scan if span is None else scan.slice(span.start, len(span))
                for frame in _collected(scan, is_whole):
                    n_read += len(frame)
                    yield Table.of_typed(frame, identifier_columns=index_names)
                return
    yield from _read_with_pyarrow(source, span, n_read)


def parquet_rows(source: Path | IO[bytes]) -> int:
    """From the footer."""
    if isinstance(source, Path) and not _has_part_hour_zone(pl.read_parquet_metadata(source)):
        with suppress(*POLARS_ERRORS):
            return pl.scan_parquet(source, glob=False).select(pl.len()).collect().item()
    return _parquet_file(source).metadata.num_rows


def read_arrow(file: OpenedFile, is_whole: bool) -> Iterator[Table]:
    """Arrow's file format, which Feather also is, or its stream format."""
    with file.on_disk() as path:
        with path.open("rb") as stream:
            schema = stream.read(_SCHEMA_BYTES)
        is_file, index_names = schema.startswith(b"ARROW1"), frames.saved_index(schema)
        scan = None
        if is_file and not _PART_HOUR_ZONE.search(schema):
            with suppress(*POLARS_ERRORS):
                pl.scan_ipc(path, glob=False).head(1).collect()
                scan = pl.scan_ipc(path, glob=False)
        for frame in _arrow_batches(path, is_file) if scan is None else _collected(scan, is_whole):
            yield Table.of_typed(frame, identifier_columns=index_names)


def read_delta(folder: str) -> Iterator[Table]:
    """The rows that its log says it has now."""
    deltalake = optional_module("deltalake", "reading a Delta table", "delta")
    try:
        scan = pl.scan_delta(deltalake.DeltaTable(str(storage.local_path(folder) or folder)))
        size = _batch_rows(len(scan.collect_schema()))
        yield from map(Table.of_typed, scan.collect_batches(chunk_size=size))
    except (deltalake.exceptions.DeltaError, *POLARS_ERRORS) as error:
        cause = printable(first_line(error), 200)
        raise InputError(f"it is a Delta table that cannot be read ({cause}).") from None


@contextmanager
def _arrow_errors() -> Iterator[None]:
    try:
        yield
    except (ValueError, OSError, NotImplementedError) as error:
        raise error if isinstance(error, InputError) else damaged(error) from None


def _has_part_hour_zone(metadata: dict[str, str]) -> bool:
    with _arrow_errors():
        return bool(_PART_HOUR_ZONE.search(base64.b64decode(metadata.get("ARROW:schema", ""))))


def _scan_parquet(source: Path | bytes, has_arrow_types: bool) -> pl.LazyFrame:
    def scan(schema: Any = None) -> pl.LazyFrame:
        return pl.scan_parquet(source, glob=False, hive_partitioning=False, schema=schema)

    schema = dict(scan().collect_schema())
    # Spark's INT96 is read as nanoseconds, which end in 2262. No other type accepts another unit.
    for name, dtype in list(schema.items()):
        if not has_arrow_types and dtype == pl.Datetime("ns"):
            with suppress(pl.exceptions.PolarsError):
                scan(wider := schema | {name: pl.Datetime("us")}).head(1).collect()
                schema = wider
    return scan(None if has_arrow_types else schema)


def _batch_rows(width: int) -> int:
    """As many as memory allows, since a row group is decoded again for each batch within it."""
    check_width(width)
    return min(_BATCH_CELLS // max(width, 1), _MOST_BATCH_ROWS)


def _collected(scan: pl.LazyFrame, is_whole: bool) -> Iterator[pl.DataFrame]:
    rows, start = _batch_rows(width := len(scan.collect_schema())), 0
    if is_whole:
        check_memory(_CELL_BYTES * width * scan.select(pl.len()).collect().item())
        yield scan.collect()
        return
    while len(frame := scan.slice(start, rows).collect()) or not start:
        yield frame
        start += rows


def _parquet_file(source: Any) -> Any:
    parquet = optional_module("pyarrow.parquet", "it may be damaged, or reading it", "arrow")
    source = BytesIO(source) if isinstance(source, bytes) else source
    with _arrow_errors():
        return parquet.ParquetFile(source, coerce_int96_timestamp_unit="us")


def _read_with_pyarrow(source: Any, span: range | None, n_read: int) -> Iterator[Table]:
    file = _parquet_file(source)
    index_names = frames.saved_index((file.metadata.metadata or {}).get(b"pandas", b""))
    wanted = (range(file.metadata.num_rows) if span is None else span)[n_read:]
    size, start = _batch_rows(len(file.schema_arrow)), 0
    with _arrow_errors():
        if not wanted:
            yield Table.of_typed(frames.from_arrow(file.schema_arrow.empty_table()))
        for group in range(file.num_row_groups):
            at, start = start, start + file.metadata.row_group(group).num_rows
            if start <= wanted.start or wanted.stop <= at:
                continue
            for batch in file.iter_batches(size, [group]):
                part = batch[max(wanted.start - at, 0) : max(wanted.stop - at, 0)]
                at += len(batch)
                if len(part):
                    yield Table.of_typed(frames.from_arrow(part), identifier_columns=index_names)


def _arrow_batches(path: Path, is_file: bool) -> Iterator[pl.DataFrame]:
    ipc = optional_module("pyarrow.ipc", "reading this kind of Arrow file", "arrow")
    with _arrow_errors(), path.open("rb") as stream:
        reader = ipc.open_file(stream) if is_file else ipc.open_stream(stream)
        batches = map(reader.get_batch, range(reader.num_record_batches)) if is_file else reader
        yield frames.from_arrow(reader.schema.empty_table())
        for batch in batches:
            batch.validate(full=True)
            yield frames.from_arrow(batch)
