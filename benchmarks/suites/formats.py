"""Each reader and writer on a small, a long and a wide table, beside the bare library call."""

import gzip
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import polars as pl
import pyreadstat
from python_calamine import CalamineWorkbook

from benchmarks.harness import Result, best_time
from benchmarks.tables import daily_sales
from oddrows.io.read.reading import read_table
from oddrows.io.write.writing import TableWriter
from oddrows.table.table import Table

SHAPES = {"small": (200, 8), "long": (500_000, 8), "wide": (2_000, 1_000)}


class Format(NamedTuple):
    """A library's own calls for it."""

    read: Callable[[Path], Any]
    write: Callable[[pl.DataFrame, Path], Any]
    #: A format whose library makes a Python object of each cell gets this share of the rows.
    share: float = 1.0


def _write_gzip(frame: pl.DataFrame, path: Path) -> None:
    path.write_bytes(gzip.compress(frame.write_csv().encode(), 3))


def _read_workbook(path: Path) -> Any:
    return CalamineWorkbook.from_path(path).get_sheet_by_index(0).to_python()[1:]


def _read_sqlite(path: Path) -> pl.DataFrame:
    with closing(sqlite3.connect(path)) as database:
        return pl.read_database("SELECT * FROM sales", database)


def _write_sqlite(frame: pl.DataFrame, path: Path) -> None:
    with closing(sqlite3.connect(path)) as database:
        frame.to_pandas().to_sql("sales", database, index=False)


def _read_stata(path: Path) -> pl.DataFrame:
    return pyreadstat.read_dta(path, output_format="polars")[0]


FORMATS = {
    "csv": Format(pl.read_csv, pl.DataFrame.write_csv),
    "csv.gz": Format(pl.read_csv, _write_gzip),
    "parquet": Format(pl.read_parquet, pl.DataFrame.write_parquet),
    "jsonl": Format(pl.read_ndjson, pl.DataFrame.write_ndjson),
    "xlsx": Format(_read_workbook, pl.DataFrame.write_excel, 0.05),
    "arrow": Format(pl.read_ipc, pl.DataFrame.write_ipc),
    "delta": Format(pl.read_delta, pl.DataFrame.write_delta),
    "json": Format(pl.read_json, pl.DataFrame.write_json, 0.2),
    "sqlite": Format(_read_sqlite, _write_sqlite, 0.2),
    "dta": Format(_read_stata, pyreadstat.write_dta, 0.2),
}
WRITTEN = ("csv", "csv.gz", "parquet", "jsonl", "xlsx")


def run(data: Path) -> Iterator[Result]:
    for extension, bare in FORMATS.items():
        for shape, (n_rows, n_columns) in SHAPES.items():
            n_rows = n_rows if shape == "small" else int(bare.share * n_rows)
            frame = daily_sales(n_rows, n_columns - 3)
            with TemporaryDirectory() as folder:
                yield from read_and_write(frame, Path(folder, f"table.{extension}"), bare)


def read_and_write(frame: pl.DataFrame, path: Path, bare: Format) -> Iterator[Result]:
    """Our writer gets the table as it comes from a CSV file: text, whose types it must settle."""
    extension = path.name.partition(".")[2]
    job = f"{extension}, {len(frame):,} x {frame.width:,}"
    bare.write(frame, path)
    yield _compared(f"read {job}", partial(read_table, path), partial(bare.read, path))
    assert read_table(path).cells.shape == frame.shape
    if extension in WRITTEN:
        frame.write_csv(source := path.with_name("source.csv"))
        ours = partial(_write, read_table(source), path)
        yield _compared(f"write {job}", ours, partial(bare.write, frame, path))
        assert len(bare.read(path)) == len(frame)


def _write(table: Table, path: Path) -> None:
    with TableWriter(path) as writer:
        writer.write(table)


def _compared(job: str, ours: Callable[[], Any], bare: Callable[[], Any]) -> Result:
    """Our time over the library's."""
    bare_time, our_time = (best_time(work, enough=0.5)[0] for work in (bare, ours))
    detail = f"oddrows {our_time:.3g} s, the library {bare_time:.3g} s"
    return Result(job, our_time / bare_time, "x", detail)
