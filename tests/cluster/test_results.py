"""A cluster gives what one process gives."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import oddrows
from oddrows import cluster
from oddrows.cli import main
from oddrows.cluster import blocks, dataset
from oddrows.cluster.sample import draw
from oddrows.cluster.workers import connect
from oddrows.detectors.core.registry import METHODS
from oddrows.scanning.scoring import Scorer
from oddrows.table.adapters import as_table
from oddrows.table.options import ReadOptions


def read_output(folder):
    return pl.read_parquet(folder / "*.parquet")


@pytest.mark.parametrize("method", METHODS)
def test_scores_flags_and_reasons_equal_the_local_ones(method, client, make_table, split, tmp_path):
    table = make_table(900)
    label = "kind" if method in ("label", "proximity") else None
    detector = oddrows.scan(table[:400], label, method, 0.05).detector
    local = Scorer(detector).score(as_table(table))

    out = tmp_path / "out"
    found = cluster.score(detector, split(table, 1, 1, 500), cluster=client, output=out)
    assert_frame_equal(read_output(out), local.table, rel_tol=1e-12, abs_tol=1e-13)
    assert found.headline == local.headline
    assert found.n_unscored == local.n_unscored


@pytest.mark.parametrize(
    ("method", "options", "names"),
    [
        ("gamma", {}, "shape_ scale_"),
        ("gamma", {"estimate": "mle"}, "shape_ scale_"),
        ("noisy-normal", {"tol": 1e-5}, "weights_ means_ sds_ n_iter_"),
        ("mixture", {}, "weights_ means_ covariances_ n_iter_"),
        ("mixture", {"inference": "em", "scaling": "standard"}, "weights_ means_ covariances_"),
        (
            "mixture",
            {"inference": "em", "trim": 0, "means_init": [[20, 20, 20], [60, 60, 60]]},
            "weights_ means_ covariances_ n_iter_",
        ),
    ],
)
def test_summed_fits_use_all_rows(method, options, names, client, make_table, split):
    table = make_table(32_000).sort("a", nulls_last=True)
    local = oddrows.scan(table, method=method, contamination=0.01, **options)
    fitted = cluster.fit(
        split(table, 700, 9000), None, method, 0.01, cluster=client, sample_rows=500, **options
    )
    for name in [*names.split(), "threshold_"]:
        np.testing.assert_allclose(getattr(fitted, name), getattr(local.detector, name), rtol=1e-8)
    np.testing.assert_allclose(fitted.outlier_score(table), local.scores, rtol=1e-8, atol=1e-8)
    assert "Fitted on all 32,000 rows" in fitted.notes_[-1]


def test_rows_too_many_to_keep_are_read_again_for_each_pass(client, make_table, split, monkeypatch):
    folder = split(make_table(500), 200)
    kept = cluster.fit(folder, method="gamma", cluster=client)
    monkeypatch.setattr(blocks, "_SHARE_OF_MEMORY", 0)
    assert (
        cluster.fit(folder, method="gamma", cluster=client).shape_.tolist() == kept.shape_.tolist()
    )


@pytest.mark.parametrize("cut", [{"contamination": 0.013}, {"contamination": 0}, {"top": 7}])
@pytest.mark.parametrize("decimals", [-1, 5])
def test_the_threshold_comes_from_all_rows_scores(cut, decimals, client, rng, split):
    table = pl.DataFrame(rng.gamma(9, 5, (3000, 2)).round(decimals), schema=["a", "b"])
    local = oddrows.scan(table, method="gamma", **cut)
    found = cluster.scan(split(table, 1000), method="gamma", cluster=client, sample_rows=100, **cut)
    assert found.n_flagged == local.n_flagged
    assert found.threshold == pytest.approx(local.threshold, rel=1e-12)


def test_the_sample_ignores_partitions_and_keeps_rare_classes(client, rng, split, monkeypatch):
    table = pl.DataFrame({"x": np.sort(rng.random(20_000)), "y": rng.random(20_000)})
    table = table.with_columns(kind=pl.Series(["a", "b"] * 9_995 + ["rare"] * 10))
    options = {"label": "kind", "cluster": client, "sample_rows": 1000}
    first = cluster.fit(split(table, 50, 12_000), **options)
    monkeypatch.setattr(dataset, "PARTITION_ROWS", 2_100)
    second = cluster.fit(split(table), **options)

    positions = first.sample_positions_
    np.testing.assert_array_equal(second.sample_positions_, positions)
    np.testing.assert_array_equal(second.outlier_scores_, first.outlier_scores_)
    assert np.histogram(positions, 4)[0] == pytest.approx([250] * 4, abs=55)
    assert set(range(19_990, 20_000)) <= set(positions)
    assert f"sample of {len(positions):,} of the 20,000 rows" in first.notes_[-1]


def test_the_order_of_the_rows_changes_no_score(client, make_table, split):
    table = make_table(6_000).with_columns(pl.col("kind").cast(pl.Categorical), errors=pl.lit(0))
    table[[7, 900, 2_000, 5_000], "errors"] = [5, 6, 7, 8]
    table = pl.concat([table, table[:100]])
    first, second = (
        cluster.fit(split(rows, at), cluster=client, sample_rows=500).outlier_score(table)
        for rows, at in [(table, 1_000), (table.sort("b"), 4_000)]
    )
    np.testing.assert_allclose(first, second, rtol=1e-6)


@pytest.mark.parametrize("copies", [[3_000] + [1] * 17_000, [400] * 50, [4] * 5_000])
def test_each_copy_of_a_row_has_its_own_chance(copies, client, rng, split):
    values = rng.permutation(np.repeat(np.arange(len(copies)), copies))
    folder, rate = split(pl.DataFrame({"x": values}), 7_000), 0.1
    with connect(client) as workers:
        opened = dataset.Dataset.open(folder, ReadOptions(), workers)
        drawn = values[draw(opened, workers, None, int(rate * len(values)), seed=1).positions]
    expected = np.sum(1 - (1 - rate) ** np.array(copies))
    assert len(set(drawn)) == pytest.approx(expected, rel=0.1)
    assert np.sum(drawn == 0) == pytest.approx(rate * copies[0], abs=4 * (rate * copies[0]) ** 0.5)


def test_top_passes_over_the_rows_marked_fine(client, make_table, split):
    table = make_table(600)
    options = {"method": "gamma", "top": 5}
    review = oddrows.scan(table, **options).outliers[:3].with_columns(verdict=pl.lit("fine"))
    local = oddrows.scan(table, reviewed=review, **options)
    found = cluster.scan(split(table, 200), cluster=client, reviewed=review, **options)
    assert found.n_flagged >= 5
    assert found.positions[found.flagged].tolist() == local.flagged.tolist()


def test_a_sampled_fit_speaks_of_the_whole_table(client, rng, split, tmp_path):
    table = pl.DataFrame(rng.standard_normal((20_000, 2)), schema=["x", "y"])
    table = table.with_row_index("n").with_columns(errors=pl.lit(0))
    table[12_345, "errors"] = 90
    found = cluster.scan(split(table, 9000), cluster=client, sample_rows=500)

    assert [column.name for column in found.detector.columns_] == ["x", "y", "errors"]
    assert found.outliers["n"][0] == 12_345
    assert len(found.scores) < 7_001
    assert found.weights.sum() == pytest.approx(20_000)
    assert "of 20,000 rows" in found.to_html()
    oddrows.save(found.detector, tmp_path / "model")
    (explanation,) = oddrows.load(tmp_path / "model").explain(table[:1])
    cell = next(cell for cell in explanation.cells if cell.column == "x")
    assert list(cell.similar) == table["x"][list(explanation.similar_rows)].to_list()


def test_a_dask_frame_goes_through_the_public_scan(client, make_table, tmp_path):
    frame = make_table(600).to_pandas().set_axis(np.arange(600) * 2)
    local = oddrows.scan(frame)
    found = oddrows.scan(dd.from_pandas(frame, npartitions=3), cluster=client)
    assert found.headline == local.headline
    computed = found.table.compute(scheduler=client)
    pd.testing.assert_frame_equal(computed, local.table, check_dtype=False)
    found.write(tmp_path / "out")
    assert read_output(tmp_path / "out")["is_outlier"].to_list() == local.is_outlier.tolist()


def test_without_a_client_a_dask_frame_runs_in_this_process(make_table):
    frame = make_table(200).to_pandas()
    found = oddrows.scan(dd.from_pandas(frame, npartitions=2), method="gamma")
    np.testing.assert_allclose(found.scores, oddrows.scan(frame, method="gamma").scores)


def test_lists_and_time_zones_are_carried_along(client, make_table, tmp_path):
    when = pl.datetime(2024, 1, 1, time_zone="Asia/Tokyo")
    make_table(50).with_columns(tags=pl.lit([1, 2]), when=when).write_parquet(
        tmp_path / "lists.parquet"
    )
    found = cluster.scan(dd.read_parquet(tmp_path / "lists.parquet"), cluster=client)
    assert "tags" in found.detector.left_out_
    assert found.outliers["tags"][0].to_list() == [1, 2]
    assert found.outliers["when"].dtype.time_zone == "Asia/Tokyo"


def test_csv_parts_get_one_schema(client, rng, split, tmp_path):
    whole, rest = map(str, rng.integers(1, 99, 50)), map(str, rng.random(50).round(3))
    table = pl.DataFrame({"x": [*whole, *rest], "y": [*map(str, rng.random(99)), "oops"]})
    table = table.with_columns(part=pl.Series(["1.1"] * 50 + ["1.10"] * 50))
    folder = split(table, 50, 50, suffix="csv")
    cluster.scan(folder, cluster=client, output=tmp_path / "out")
    assert_frame_equal(read_output(tmp_path / "out"), oddrows.scan(folder).table)
    assert read_output(tmp_path / "out").dtypes[:3] == [pl.Float64, pl.String, pl.String]


def test_the_commands_run_on_a_named_scheduler(client, make_table, split, monkeypatch, capsys):
    folder = split(make_table(500), 200)
    monkeypatch.chdir(folder.parent)
    on_cluster = ["--cluster", client.scheduler.address]
    assert main(["fit", folder.name, "--model", "m", "--sample-rows", "300", *on_cluster]) == 0
    assert "seeded sample" in capsys.readouterr().out
    pattern = f"{folder.name}/*.parquet"
    assert main(["score", "m", pattern, "-o", "scored", "--fail-on-outliers", *on_cluster]) == 1
    assert "Wrote 500 rows to scored." in capsys.readouterr().out
    assert main(["scan", pattern, "--plot", "p.png", "--report", "r.html", *on_cluster]) == 0
    assert "b is 400" in capsys.readouterr().out
    assert {"scored", "p.png", "r.html"} < {path.name for path in folder.parent.iterdir()}
