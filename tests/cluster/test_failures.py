"""What happens when a file, a worker or the user's patience gives out."""

import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

import cloudpickle
import polars as pl
import psutil
import pytest
from polars.testing import assert_frame_equal

import oddrows
from oddrows import InputError, cluster
from oddrows.cli import main
from oddrows.cluster import workers


class Watched(oddrows.GammaDetector):
    """Logs each process that receives it, and kills the first to score after `armed` appears."""

    folder: Path

    def __copy__(self):
        twin = Watched()
        vars(twin).update(vars(self))
        return twin

    def __setstate__(self, state):
        vars(self).update(state)
        with (self.folder / "arrivals").open("a") as log:
            print(os.getpid(), file=log)

    def _score(self, rows, new):
        with suppress(FileNotFoundError):
            (self.folder / "armed").unlink()
            os.kill(os.getpid(), signal.SIGKILL)
        return super()._score(rows, new)


@pytest.fixture
def table(make_table):
    return make_table(1000).drop("kind")


@pytest.fixture
def watched(table, tmp_path):
    cloudpickle.register_pickle_by_value(sys.modules[__name__])
    detector = Watched()
    detector.folder = tmp_path
    return detector.fit(table)


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def test_the_model_travels_to_each_worker_once(client, table, watched, split, tmp_path):
    cluster.score(watched, split(table, *range(50, 1000, 50)), cluster=client)
    arrivals = (tmp_path / "arrivals").read_text().split()
    assert 1 <= len(arrivals) == len(set(arrivals))


def test_a_killed_worker_changes_nothing(client, table, watched, split, tmp_path):
    folder, calm, rough = split(table, *range(100, 1000, 100)), tmp_path / "a", tmp_path / "b"
    wanted = cluster.score(watched, folder, cluster=client, output=calm)
    before = set(client.run(os.getpid).values())
    (tmp_path / "armed").touch()
    found = cluster.score(watched, folder, cluster=client, output=rough)

    client.wait_for_workers(2, timeout=30)
    assert set(client.run(os.getpid).values()) != before
    assert names_in(rough) == names_in(calm)
    assert_frame_equal(pl.read_parquet(rough), pl.read_parquet(calm), check_exact=True)
    assert repr(found) == repr(wanted)


def test_an_interrupted_run_leaves_the_earlier_output_or_none(
    client, table, split, tmp_path, monkeypatch
):
    folder, detector = split(table, 300, 600), oddrows.GammaDetector().fit(table)
    cluster.score(detector, split(table[:10]), cluster=client, output=tmp_path / "earlier")
    before, fold = names_in(tmp_path), workers.Workers.fold

    def interrupted(*arguments):
        fold(*arguments)
        assert len(list(tmp_path.glob(".oddrows-*/*/*.parquet"))) == 3
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(workers.Workers, "fold", interrupted)
        for name in ("earlier", "new"):
            with pytest.raises(KeyboardInterrupt):
                cluster.score(detector, folder, cluster=client, output=tmp_path / name)
    assert names_in(tmp_path) == before
    assert len(pl.read_parquet(tmp_path / "earlier")) == 10
    cluster.score(detector, folder, cluster=client, output=tmp_path / "earlier")
    assert len(pl.read_parquet(tmp_path / "earlier")) == 1000


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path, _: path.write_bytes(path.read_bytes()[:-50]), "damaged"),
        (lambda path, rows: rows.drop("b").write_parquet(path), "lacks 'b'"),
        (lambda path, rows: rows.cast({"b": pl.String}).write_parquet(path), "'b' holds text"),
        (lambda path, rows: rows.with_columns(b=-1.5).write_parquet(path), "Row 300 .* negative"),
    ],
)
def test_a_bad_file_is_named(damage, message, client, table, split, tmp_path):
    folder = split(table, 300, 600)
    damage(folder / "part.1.parquet", table[300:600])
    with pytest.raises(InputError, match=rf"part\.1\.parquet.*{message}"):
        cluster.scan(folder, method="gamma", cluster=client, output=tmp_path / "out")
    assert names_in(tmp_path) == [folder.name]


@pytest.mark.parametrize(
    ("output", "message"),
    [
        ("table-0", "holds an input"),
        ("table-0/out", "is inside"),
        ("mine", "did not write"),
        ("out.csv", "folder of Parquet"),
        ("nowhere/out", "no folder"),
    ],
)
def test_a_bad_destination_is_refused(output, message, client, table, split, tmp_path):
    folder = split(table)
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "notes.txt").touch()
    with pytest.raises(InputError, match=message):
        cluster.scan(folder, cluster=client, output=tmp_path / output)


def test_the_command_starts_and_stops_a_local_cluster(client, table, split, capfd):
    before = set(psutil.Process().children())
    assert main(["scan", str(split(table, 500)), "--method", "gamma", "--cluster", "local"]) == 0
    printed = capfd.readouterr()
    assert "of 1,000 rows" in printed.out
    assert not printed.err
    assert set(psutil.Process().children()) <= before


def test_what_a_cluster_cannot_take_is_refused(client, table, split):
    with pytest.raises(InputError, match="not DataFrame"):
        cluster.scan(table, cluster=client)
    with pytest.raises(InputError, match="label must be one of the table's columns"):
        cluster.scan(split(table), label=[0, 1] * 500, cluster=client)


def test_a_local_cluster_listens_on_loopback_only(client):
    processes = [psutil.Process(), *map(psutil.Process, client.run(os.getpid).values())]
    connections = [each for process in processes for each in process.net_connections()]
    assert {c.laddr.ip for c in connections if c.status == psutil.CONN_LISTEN} == {"127.0.0.1"}


def test_each_local_worker_keeps_to_one_thread(client):
    assert set(client.run(pl.thread_pool_size).values()) == set(client.nthreads().values()) == {1}
