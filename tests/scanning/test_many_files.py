"""A folder, a glob or a list of files, read in one process."""

import numpy as np
import polars as pl
import pytest

import oddrows
from oddrows import InputError, memory
from oddrows.cli import main


@pytest.fixture
def table(rng):
    return pl.DataFrame(rng.gamma(9, 5, (360, 2)).round(2), schema=["a", "b"])


@pytest.fixture
def folder(table, tmp_path):
    folder = tmp_path / "parts"
    folder.mkdir()
    for i, part in enumerate(table.iter_slices(30)):
        part.select(["a", "b"][:: -1 if i % 2 else 1]).write_csv(folder / f"part.{i}.csv")
    return folder


def test_files_are_read_in_natural_order_without_markers_or_empty_parts(table, folder):
    (folder / "_SUCCESS").write_text("done")
    (folder / ".unfinished.csv").write_text("a,b\n1,2\n")
    (folder / "part.20.csv").write_text("a,b\n")
    (folder / "part.21.csv").touch()
    for data in (folder, f"{folder}/*", [folder / f"part.{i}.csv" for i in range(12)]):
        assert oddrows.scan(data).table.select("a", "b").equals(table)


def test_the_commands_take_many_files(folder, tmp_path, capsys):
    model, out = str(tmp_path / "model"), tmp_path / "out.csv"
    assert main(["fit", *map(str, folder.iterdir()), "--model", model]) == 0
    assert main(["score", model, str(folder), "-o", str(out)]) == 0
    assert len(pl.read_csv(out)) == 360
    assert main(["scan", str(folder), "-o", str(folder / "part.3.csv")]) == 2
    assert "is an input" in capsys.readouterr().err


def test_folders_named_for_a_value_become_a_column(table, tmp_path):
    table.with_columns(shop=pl.Series(["north", "south"] * 180)).to_pandas().to_parquet(
        tmp_path / "sales", partition_cols=["shop"]
    )
    assert oddrows.scan(tmp_path / "sales").table["shop"].unique_counts().to_list() == [180, 180]


def test_narrow_and_empty_columns_take_the_type_of_the_rest(table, tmp_path):
    table.cast({"a": pl.Int32}).write_parquet(tmp_path / "1.parquet")
    table.with_columns(b=pl.lit(None, pl.String)).write_parquet(tmp_path / "2.parquet")
    assert oddrows.scan(tmp_path).table.dtypes[:2] == [pl.Float64, pl.Float64]


def test_one_file_settles_the_order_of_day_and_month_for_all(tmp_path):
    (tmp_path / "1.csv").write_text("when,x\n25/01/2024,1.5\n26/01/2024,2.5\n")
    (tmp_path / "2.csv").write_text("when,x\n01/02/2024,1.7\n02/02/2024,2.1\n")
    scan = oddrows.scan(tmp_path)
    assert np.diff(scan.detector.encode(scan.rows)[:, 0]).tolist() == [1, 6, 1]
    (tmp_path / "3.csv").write_text("when,x\n02/20/2024,1.7\n02/21/2024,2.1\n")
    with pytest.raises(InputError, match=r"3\.csv, column 'when' puts the month first"):
        oddrows.scan(tmp_path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b,c\n1,2,3\n", "has 'c'"),
        ("a,b\n1,low\n2,high\n3,low\n", "'b' holds text"),
        ("a,b\n1,2\n1,2\n1,2,3\n", "line 4"),
    ],
)
def test_the_file_that_differs_is_named_even_if_it_is_first(text, message, folder):
    (folder / "part.0.csv").write_text(text)
    with pytest.raises(InputError, match=rf"part\.0\.csv.*{message}"):
        oddrows.scan(folder)


def test_a_pattern_or_folder_with_no_table_is_refused(tmp_path):
    with pytest.raises(InputError, match="no file matches"):
        oddrows.scan(f"{tmp_path}/*.csv")
    with pytest.raises(InputError, match="holds no table"):
        oddrows.scan(tmp_path)


def test_a_table_too_large_for_memory_is_pointed_to_the_cluster(rng, tmp_path, monkeypatch, capsys):
    pl.DataFrame(rng.random((100_000, 2))).write_parquet(tmp_path / "big.parquet")
    (tmp_path / "limit").write_text("3000000\n")
    monkeypatch.setattr("oddrows.table.limits._SURELY_FREE_BYTES", 0)
    monkeypatch.setattr(memory, "_CONTAINER_LIMIT", tmp_path / "limit")
    for data in (tmp_path, tmp_path / "big.parquet"):
        assert main(["scan", str(data)]) == 2
        assert "--cluster local" in capsys.readouterr().err
