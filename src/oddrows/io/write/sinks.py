"""One writer for each output format. Each is a context manager that yields `write(table)`."""

import io
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl

from oddrows.io.write import flattening
from oddrows.io.write.formulas import guard_formulas
from oddrows.io.write.number_types import NumberTypes, find_number_types, widest_types, with_numbers
from oddrows.preprocess.cells import as_text
from oddrows.table.table import FileStyle, Table

#: Writes one batch, and gives the number of its cells that were guarded as formulas.
Write = Callable[[Table], int]

_CELLS_AT_ONCE = 1_000_000
_MOST_HELD_BYTES = 32_000_000
_GZIP = 16 + zlib.MAX_WBITS


@contextmanager
def delimited(path: Path | None, separator: str | None = None) -> Iterator[Write]:
    """To standard output if there is no path. `separator` overrides the input's."""
    is_first = True
    # Unlike a GzipFile, this has no buffer to complain about after a failed write.
    packer = zlib.compressobj(3, wbits=_GZIP) if path and path.suffix.lower() == ".gz" else None

    def write(table: Table) -> int:
        nonlocal is_first
        style = table.style or FileStyle()
        keeps_style = path is None or style.separator == ";"
        shown = (as_text(c) for c in table.frame if style.from_workbook and c.name in table.formats)
        frame = flattening.flattened(table.frame.with_columns(shown))
        frame, n_guarded = guard_formulas(frame, is_first)
        # Polars would write an empty string as a pair of quotes.
        own = [c for c in frame if c.dtype == pl.String and c.name not in table.formats]
        frame = frame.with_columns(column.set(column == "", None) for column in own)
        for part in frame.iter_slices(1 + _CELLS_AT_ONCE // frame.width) if len(frame) else [frame]:
            text = io.BytesIO()
            part.write_csv(
                text,
                include_header=is_first,
                include_bom=is_first and style.needs_bom and path is not None,
                separator=separator or (style.usual_separator if keeps_style else ","),
                decimal_comma=style.decimal == ",",
            )
            stream.write(packer.compress(text.getbuffer()) if packer else text.getbuffer())
            is_first = False
        return n_guarded

    with path.open("wb") if path else nullcontext(sys.stdout.buffer) as stream:
        yield write
        if packer:
            stream.write(packer.flush())
        stream.flush()


@contextmanager
def typed(
    path: Path,
    sink: Callable[[pl.LazyFrame, Any], object],
    prepare: Callable[[pl.DataFrame], pl.DataFrame] = flattening.without_objects,
) -> Iterator[Write]:
    """A column's type is known only after the last batch. Until then, many are kept on disk."""
    spooled: list[pl.LazyFrame] = []
    held: list[pl.DataFrame] = []
    types: list[NumberTypes] = []

    def write(table: Table) -> int:
        if sum(frame.estimated_size() for frame in held) > _MOST_HELD_BYTES:
            while held:
                held.pop(0).write_ipc(part := Path(folder, str(len(spooled))), compression="lz4")
                spooled.append(pl.scan_ipc(part, glob=False))
        held.append(prepare(table.frame))
        types.append(find_number_types(table))
        return 0

    try:
        with TemporaryDirectory(prefix=".oddrows-", dir=path.parent) as folder:
            yield write
            parts = [*spooled, *(frame.lazy() for frame in held)] or [pl.LazyFrame()]
            rows = with_numbers(
                pl.concat(parts, how="diagonal_relaxed"), widest_types(types or [{}])
            )
            with path.open("wb") as stream:
                sink(rows, stream)
    except pl.exceptions.ComputeError as error:  # which is how Polars reports a full disk
        raise OSError(str(error)) from error
