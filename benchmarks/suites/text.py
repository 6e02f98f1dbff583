"""The checks on text, sentinels, groups and time: what they find, and what they cost."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

import oddrows
from benchmarks.harness import Result, adbench_table, best_time
from oddrows.checks.invalid import InvalidCells
from oddrows.checks.named_cells import NamedCells
from oddrows.checks.text.check import TextCheck
from oddrows.explain.findings import PROBABLE
from oddrows.preprocess.blanking import with_systematic_errors
from oddrows.preprocess.encoder import Encoder
from oddrows.table.adapters import as_table
from oddrows.table.table import Table

# These tables, and every third real one, played no part in designing the checks.
HELD_OUT = ("fd_privater", "no_stateofo", "ntr_trashp", "typo_louisvil")


def cell_f1(data: Path, name: str) -> tuple[float, float, float]:
    """F1, precision and recall of the default's probable errors, against the clean twin."""
    paths = [data / "dirty" / f"{name}.{kind}.csv.gz" for kind in ("dirty", "clean")]
    dirty, clean = (pl.read_csv(path, infer_schema=False).fill_null("") for path in paths)
    differs = np.argwhere(dirty.to_numpy() != clean.to_numpy()).tolist()
    wrong = {(row, dirty.columns[j]) for row, j in differs}
    errors = oddrows.scan(paths[0]).findings.filter(kind="error")
    found = set(errors.select("row", "column").rows())
    hits = len(found & wrong)
    return 2 * hits / (len(found) + len(wrong)), hits / max(len(found), 1), hits / len(wrong)


def dirty_tables(data: Path) -> Iterator[Result]:
    names = sorted(path.name.split(".")[0] for path in (data / "dirty").glob("*.dirty.csv.gz"))
    scores = {}
    for name in names:
        scores[name], precision, recall = cell_f1(data, name)
        detail = f"precision {precision:.2f}, recall {recall:.2f}"
        target = 0.85 if name == "hospital" else None
        yield Result(f"cell F1, {name}", scores[name], "", detail, target)
    detail = ", ".join(
        f"{part} {np.mean([f1 for name, f1 in scores.items() if (name in HELD_OUT) == held]):.3f}"
        for part, held in (("used in design", False), ("held out", True))
    )
    yield Result("cell F1, mean", np.mean(list(scores.values())), "", detail, 0.58)


def flagged_by_checks(table: Table) -> float:
    """The share of rows with a probable error, by the checks alone."""
    cells = NamedCells(table, *Encoder.fit(table))
    is_flagged = np.zeros(len(table), bool)
    for check in filter(None, (InvalidCells(), TextCheck.fit(cells))):
        for found in check.find(cells):
            is_flagged[[f.row for f in found.findings() if f.probability >= PROBABLE]] = True
    return is_flagged.mean()


def read(path: Path) -> pl.DataFrame:
    return pl.read_csv(path, null_values="NA", infer_schema_length=None)


def real_tables(data: Path) -> Iterator[Result]:
    paths = sorted((data / "real").glob("*.csv.gz"))
    shares = 100 * np.array([flagged_by_checks(as_table(read(path))) for path in paths])
    is_held_out = np.arange(len(paths)) % 3 == 2
    used, held_out = shares[~is_held_out].mean(), shares[is_held_out].mean()
    detail = f"used in design {used:.3f}%, held out {held_out:.3f}%"
    yield Result("rows of unmodified tables that the checks flag", shares.mean(), "%", detail)


def known_errors(data: Path) -> Iterator[Result]:
    weather = read(data / "known" / "weather.csv.gz")
    temp = pl.col("temp")
    is_dip = (temp < 15) & (temp.shift(1) > 50) & (temp.shift(-1) > 50)
    housing = read(data / "known" / "txhousing.csv.gz")
    listings = pl.col("listings")
    ratio = listings / listings.rolling_median(7, center=True, min_samples=3).over("city")
    for name, table, is_wrong, by, time, top, target in (
        ("weather", weather, is_dip | (pl.col("wind_speed") > 1000), "origin", "time_hour", 10, 2),
        ("txhousing", housing, ~ratio.is_between(0.4, 2.5), "city", "date", 40, 10),
    ):
        wrong = table.select(is_wrong.fill_null(False)).to_series().to_numpy()
        found = wrong[oddrows.scan(table, by=by, time=time).ranking[:top]].sum()
        yield Result(f"{name}, errors in the top {top}", found, "", f"of {wrong.sum()}", target)


def cost(name: str, table: Table) -> Result:
    encoder, encoded = Encoder.fit(table)

    def work() -> None:
        with_systematic_errors(encoder.columns, encoded.values)
        cells = NamedCells(table, encoder, encoded)
        if check := TextCheck.fit(cells):
            list(check.find(cells))

    return Result(f"sentinels, units and text checks, {name}", 1000 * best_time(work)[0], " ms")


def run(data: Path) -> Iterator[Result]:
    yield from dirty_tables(data)
    yield from real_tables(data)
    yield from known_errors(data)
    yield cost("cover", as_table(adbench_table(data, "cover")))
    yield cost("diamonds", as_table(read(data / "known" / "diamonds.csv.gz")))
