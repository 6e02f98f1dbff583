"""A cluster gives the verdict that one process gives."""

from datetime import date

import dask.dataframe as dd
import polars as pl

import oddrows
from examples.deliveries.make import deliveries
from oddrows import cluster
from oddrows.cli import main
from oddrows.cluster import workers


def test_the_verdict_equals_the_local_one(client, split):
    history = split(deliveries(1_500, date(2025, 1, 1), 59), 700)
    rules = ["distance < 200"]
    detector = cluster.fit(history, method="knn", cluster=client, sample_rows=600, rules=rules)
    new = deliveries(900, date(2025, 3, 3), 7, seed=1)
    assert oddrows.check(detector, dd.from_pandas(new.to_pandas(), 3), cluster=client).passed

    broken = pl.concat([new, new]).drop("fee").with_columns(pl.col("weight_kg") * 1000)
    local = oddrows.check(detector, broken, rules="depot <> 'Leeds'")
    found = oddrows.check(detector, split(broken, 1, 900), rules="depot <> 'Leeds'", cluster=client)
    assert found.to_dict() == local.to_dict()
    assert [p.kind for p in found.problems] == ["duplicates", "missing", "rescaled", "rule"]


def test_a_folder_with_no_rows_fails(client, split):
    table = deliveries(100, date(2025, 1, 1), 59)
    verdict = oddrows.check(oddrows.KNNDetector().fit(table), split(table.clear()), cluster=client)
    assert [problem.kind for problem in verdict.problems] == ["empty"]


def test_a_worker_that_dies_as_it_starts_gives_no_status_1(orders_path, monkeypatch, capfd):
    async def die(self):
        raise RuntimeError("The worker was killed.")

    monkeypatch.setattr(workers._ImpatientNanny, "instantiate", die)
    assert main(["scan", str(orders_path), "--cluster", "local"]) == 3
    assert "Traceback" not in capfd.readouterr().err
