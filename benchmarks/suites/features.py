"""Each feature of a scan, on raw tables of each shape, as estimator, function and command."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import polars as pl

import oddrows
from benchmarks.harness import Result, best_time
from benchmarks.interfaces import COMMAND
from benchmarks.memory import usage_of_command
from benchmarks.tables import daily_sales
from oddrows.detectors.core.registry import detector_class

SHAPES: dict[str, Callable[[], pl.DataFrame]] = {
    "200 rows": partial(daily_sales, 200, n_shops=4),
    "5,000 x 500": partial(daily_sales, 5_000, n_numbers=497),
    "20,000 rows, 2,000 categories": partial(daily_sales, 20_000, n_shops=2_000),
    "100,000 rows": partial(daily_sales, 100_000, n_shops=200),
    "1,000,000 rows": partial(daily_sales, 1_000_000, n_shops=200),
}


class Feature(NamedTuple):
    method: str
    parameters: dict[str, Any]
    options: tuple[str, ...] = ()
    label: str | None = None


#: Beyond this, scikit-learn takes many minutes to grow the forest.
MOST_FOREST_ROWS = 100_000
RULE = "x0 < 3 * x1 + 100"
FEATURES = {
    "the default": Feature("auto", {}),
    "cells": Feature("cells", {}),
    "rarity": Feature("rarity", {}),
    "a target": Feature("cells", {"target": "x0"}, ("--target", "x0")),
    "groups and time": Feature(
        "auto", {"by": "shop", "time": "day"}, ("--by", "shop", "--time", "day")
    ),
    "a rule": Feature("auto", {"rules": [RULE]}, ("--rule", RULE)),
    "a label": Feature("label", {}, ("--label", "grade"), "grade"),
    "forest proximity": Feature("proximity", {}, ("--label", "grade"), "grade"),
    "isolation": Feature("isolation", {}),
    "hotelling": Feature("hotelling", {}),
}


def run(data: Path, shapes: tuple[str, ...] = tuple(SHAPES)) -> Iterator[Result]:
    for shape in shapes:
        table = SHAPES[shape]()
        with TemporaryDirectory() as folder:
            table.write_csv(Path(folder, "in.csv"))
            for name, feature in FEATURES.items():
                if feature.method != "proximity" or len(table) <= MOST_FOREST_ROWS:
                    yield _scans(f"{name}, {shape}", feature, table, folder)
            yield _checks(f"check, {shape}", table, folder)
        gappy = _with_gaps(table.drop("day"))
        yield Result(f"impute, {shape}", _seconds(partial(oddrows.impute, gappy)), " s")


def _scans(job: str, feature: Feature, table: pl.DataFrame, folder: str) -> Result:
    method, parameters, options, label = feature
    X, y = (table.drop(label), table[label]) if label else (table, None)
    estimator = _seconds(lambda: detector_class(method)(**parameters).fit(X, y))
    function = _seconds(lambda: oddrows.scan(table, label, method, **parameters).table)
    command = _command(folder, "scan", "in.csv", "-o", "out.csv", "--method", method, *options)
    return Result(job, function, " s", f"estimator {estimator:.3g} s; {command}")


def _checks(job: str, table: pl.DataFrame, folder: str) -> Result:
    """Of the table against a model of a tenth of its rows."""
    detector = oddrows.scan(table.sample(max(100, len(table) // 10), seed=0)).detector
    oddrows.save(detector, Path(folder, "sales.model"))
    function = _seconds(lambda: oddrows.check(detector, table))
    return Result(job, function, " s", _command(folder, "check", "sales.model", "in.csv"))


def _with_gaps(table: pl.DataFrame) -> pl.DataFrame:
    rng = np.random.default_rng(7)
    return pl.DataFrame(
        [column.scatter(np.flatnonzero(rng.random(len(table)) < 0.02), None) for column in table]
    )


def _seconds(work: Callable[[], Any]) -> float:
    return best_time(work, enough=1.5)[0]


def _command(folder: str, *arguments: str) -> str:
    usage = usage_of_command([COMMAND, *arguments], cwd=folder)
    return f"command {usage.seconds:.3g} s, {usage.megabytes:.0f} MB"
