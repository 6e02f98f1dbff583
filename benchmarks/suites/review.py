"""What a review adds to a scan, and how long `fix` takes, as a function and as the command."""

import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import oddrows
from benchmarks.harness import Result, best_time
from benchmarks.memory import usage_of_command
from benchmarks.tables import daily_sales

ODDROWS = Path(sys.executable).with_name("oddrows")
#: Rows, columns of numbers, and shops.
SHAPES = {
    "small": (200, 5, 20),
    "long": (100_000, 5, 20),
    "wide": (1_000, 297, 20),
    "2,000 categories": (20_000, 5, 2_000),
}
MOST_WORKBOOK_CELLS = 160_000


def run(data: Path) -> Iterator[Result]:
    with TemporaryDirectory() as name:
        folder = Path(name)
        oddrows.scan(daily_sales(*SHAPES["small"]))  # compiles
        for shape, size in SHAPES.items():
            table = daily_sales(*size)
            yield scan_with_review(shape, table)
            yield fix(shape, table, folder / "table.csv")
            table = table.head(MOST_WORKBOOK_CELLS // table.width)
            yield fix(shape, table, folder / "table.xlsx")
        yield from growth(folder / "table.csv")


def review_of(table: pl.DataFrame) -> pl.DataFrame:
    """A verdict on one row in a hundred. Half are fine, and half get a new value for one cell."""
    rng = np.random.default_rng(0)
    rows = rng.choice(len(table), max(10, len(table) // 100), replace=False)
    columns = rng.choice(table.select(pl.col(pl.Float64)).columns, len(rows))
    return table[rows].with_columns(
        suspect_column=columns,
        suggested_value=pl.Series(1_000 + np.arange(len(rows)) / 4).cast(pl.String),
        verdict=np.resize(["fine", "fix"], len(rows)),
    )


def scan_with_review(shape: str, table: pl.DataFrame) -> Result:
    review = review_of(table)
    plain, _ = best_time(lambda: oddrows.scan(table), enough=1)
    reviewed, scan = best_time(lambda: oddrows.scan(table, reviewed=review), enough=1)
    assert scan.is_fine.sum() == len(review) // 2
    detail = f"{reviewed:.3g} s with {len(review):,} verdicts, {plain:.3g} s without"
    return Result(f"{shape}: scan with a review, over one without", reviewed / plain, "x", detail)


def fix(shape: str, table: pl.DataFrame, source: Path) -> Result:
    command = _saved(table, source)
    _, _, _, _, review, _, output = command

    def function() -> int:
        fixed = oddrows.fix(source, review)
        assert not fixed.write(output)
        return len(fixed.changes)

    seconds, n_changes = best_time(function, enough=1)
    assert n_changes == len(review_of(table)) // 2
    job = f"{shape}: fix {n_changes:,} cells in {len(table):,} x {table.width:,}, {source.suffix}"
    return Result(
        job, seconds, " s", f"the command takes {usage_of_command(command).seconds:.3g} s"
    )


def growth(source: Path) -> Iterator[Result]:
    """Of the commands, with a review that grows with the table."""
    usages: dict[str, list] = {"fix": [], "scan with a review": []}
    for n_rows in (100_000, 1_000_000):
        command = _saved(daily_sales(n_rows, 5), source)
        usages["fix"].append(usage_of_command(command))
        usages["scan with a review"].append(usage_of_command([ODDROWS, "scan", *command[2:5]]))
    for job, (small, large) in usages.items():
        for what, unit in (("seconds", "s"), ("megabytes", "MB")):
            a, b = getattr(small, what), getattr(large, what)
            detail = f"{a:.4g} to {b:.4g} {unit}"
            yield Result(f"{job}: {what}, to 1,000,000 rows", b / a, "x", detail, at_most=11)


def _saved(table: pl.DataFrame, source: Path) -> list:
    """Save the table and its review, and give the command that fixes it."""
    (table.write_csv if source.suffix == ".csv" else table.write_excel)(source)
    review_of(table).write_csv(review := source.with_name("review.csv"))
    return [ODDROWS, "fix", source, "--reviewed", review, "-o", source.with_stem("mended")]
