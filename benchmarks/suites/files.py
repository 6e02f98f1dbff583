"""Reading, encoding and writing beside bare Polars, and the memory that `oddrows score` takes."""

import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from benchmarks.harness import Result, best_time
from benchmarks.memory import usage_of_command
from oddrows.io.read.reading import read_table
from oddrows.io.write.writing import TableWriter
from oddrows.preprocess.encoder import Encoder

MILLION = 1_000_000
ODDROWS = Path(sys.executable).with_name("oddrows")


def run(data: Path) -> Iterator[Result]:
    with TemporaryDirectory() as folder:
        yield round_trip(Path(folder))
        yield score_memory(Path(folder))


def write_normal_rows(path: Path, n_rows: int, n_columns: int) -> Path:
    rows = np.random.default_rng(0).normal(size=(n_rows, n_columns))
    pl.DataFrame(rows).write_csv(path, float_precision=6)
    return path


def round_trip(folder: Path) -> Result:
    source, copy = write_normal_rows(folder / "wide.csv", MILLION, 20), folder / "copy.csv"

    def bare() -> pl.DataFrame:
        frame = pl.read_csv(source)
        frame.write_csv(copy)
        return frame

    def ours() -> np.ndarray:
        table = read_table(source)
        _, encoded = Encoder.fit(table)
        with TableWriter(copy) as writer:
            writer.write(table)
        return encoded.values

    bare_time, frame = best_time(bare, enough=6)
    our_time, values = best_time(ours, enough=6)
    assert np.array_equal(values, frame.to_numpy())
    assert copy.read_bytes() == source.read_bytes()
    detail = f"oddrows {our_time:.3g} s, Polars {bare_time:.3g} s"
    job = "read, encode and write 1,000,000 x 20, over Polars' read and write"
    return Result(job, our_time / bare_time, "x", detail, at_most=3)


def score_memory(folder: Path) -> Result:
    training = write_normal_rows(folder / "training.csv", 10_000, 3)
    model, output = folder / "model.oddrows", folder / "scored.csv"
    usage_of_command([ODDROWS, "fit", training, "--model", model])
    # Compiling would add to the first peak.
    usage_of_command([ODDROWS, "score", model, training, "-o", output])
    peaks = []
    for n_rows in (MILLION, 10 * MILLION):
        source = write_normal_rows(folder / "narrow.csv", n_rows, 3)
        peaks.append(usage_of_command([ODDROWS, "score", model, source, "-o", output]).megabytes)
        assert pl.scan_csv(output).select(pl.len()).collect().item() == n_rows
    detail = f"{peaks[0]:.0f} MB and {peaks[1]:.0f} MB"
    job = "peak memory of score, 10 million rows over 1 million"
    return Result(job, peaks[1] / peaks[0], "x", detail, at_most=1.25)
