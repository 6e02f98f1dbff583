"""New columns in an Arrow table or a Parquet file, whose other columns and types all stay."""

import json
from contextlib import suppress
from io import BytesIO
from typing import Any

import polars as pl

from oddrows.io.patch.change import UnpatchableError


def with_arrow_column(table: Any, position: int, column: pl.Series) -> Any:
    """The column keeps its type if that can hold the new cells."""
    cells, field = column.to_arrow(), table.schema.field(position)
    with suppress(ValueError, NotImplementedError):  # as Arrow refuses a cast that would lose data
        cells = cells.cast(field.type)
    metadata = table.schema.metadata or {}
    if cells.type != field.type and b"pandas" in metadata:
        saved = json.loads(metadata[b"pandas"])
        for entry in saved["columns"]:
            if entry.get("field_name") == field.name:
                entry["numpy_type"] = "object"  # or pandas would cast it back
        table = table.replace_schema_metadata(metadata | {b"pandas": json.dumps(saved)})
    return table.set_column(position, field.with_type(cells.type), cells)


def patched_parquet(content: bytes, columns: pl.DataFrame) -> bytes:
    """With pyarrow, since Polars would change types and drop the metadata."""
    try:
        import pyarrow.parquet as pq

        with pq.ParquetFile(BytesIO(content), coerce_int96_timestamp_unit="us") as file:
            table = file.read()
            has_int96 = any(column.physical_type == "INT96" for column in file.schema)
        for column in columns:
            table = with_arrow_column(table, table.column_names.index(column.name), column)
    except (ImportError, ValueError, NotImplementedError) as error:
        raise UnpatchableError from error
    pq.write_table(table, copy := BytesIO(), use_deprecated_int96_timestamps=has_int96)
    return copy.getvalue()
