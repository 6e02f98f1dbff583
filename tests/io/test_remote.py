"""Databases and object storage, here and on a cluster."""

import gzip
import sqlite3
import sys
import zipfile
from contextlib import closing
from datetime import UTC, date, datetime
from decimal import Decimal
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import deltalake
import polars as pl
import pytest
from distributed import Client
from numpy.testing import assert_allclose, assert_array_equal

import oddrows
from oddrows.cli import main
from oddrows.cluster.workers import local_cluster
from oddrows.errors import InputError
from oddrows.io.read.reading import ReadOptions, read_table
from oddrows.redaction import redacted
from tests.io.test_formats import written
from tests.servers import PASSWORD

FRAME = pl.DataFrame({"a": [1 + i % 7 / 4 for i in range(119)] + [90], "b": [3.5, 2, 4] * 40})
ROWS = ", ".join(map(str, FRAME.rows()))
CREATE = f"CREATE TABLE sizes (a float8, b float8); INSERT INTO sizes VALUES {ROWS}"


def query(source, text=None):
    return read_table(source, ReadOptions(query=text))


@pytest.fixture
def sqlite(tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "my shop.db")) as database:
        database.executescript(CREATE)
    return f"sqlite:///{path}"


@pytest.fixture(scope="module")
def server(postgres):
    with pytest.importorskip("psycopg").connect(postgres) as database:
        database.execute(CREATE)
    return postgres


@pytest.mark.parametrize("kind", ["sqlite", "server"])
def test_a_query_is_read_and_cannot_write(kind, request):
    url = request.getfixturevalue(kind)
    for statement in ("DROP TABLE sizes", "DELETE FROM sizes RETURNING a", "SELECT c FROM sizes"):
        with pytest.raises(InputError, match="Cannot read"):
            query(url, statement)
    for statement in (None, "sizes", "SELECT * FROM sizes WHERE 'a:b' LIKE '%:b';"):
        assert query(url, statement).cells.equals(FRAME)
    with pytest.raises(InputError, match="no rows"):
        query(url, "SELECT * FROM sizes WHERE a < 0")


def test_a_sqlite_file_names_its_tables_and_keeps_mixed_cells(sqlite):
    with closing(sqlite3.connect(path := sqlite.removeprefix("sqlite:///"))) as database:
        database.executescript(
            'CREATE TABLE "my notes" (x); INSERT INTO "my notes" VALUES (1.234), (\'n\')'
        )
    with pytest.raises(InputError, match=r"sizes, my notes.*--query"):
        query(path)
    for source in (path, f"sqlite+pysqlite:///{path}"):
        assert query(source, "my notes").cells["x"].to_list() == ["1.234", "n"]


def test_postgres_types_are_kept(server):
    table = query(
        server,
        "SELECT 1.50::numeric AS a, 1 AS a, date '2024-01-02', "
        "timestamptz '2024-01-02 05:30+05:30', "
        "'infinity'::timestamp AS far, '{\"k\": [1]}'::jsonb, '\\xff'::bytea, NULL::int AS gap",
    )
    moment = datetime(2024, 1, 2, tzinfo=UTC)
    expected = (
        Decimal("1.50"),
        1,
        date(2024, 1, 2),
        moment,
        "infinity",
        '{"k": [1]}',
        b"\xff",
        None,
    )
    assert (table.names[:2], table.cells.row(0)) == (("a", "a_2"), expected)


def test_a_password_reaches_no_message_report_or_model(server, tmp_path, capsys):
    model, report = tmp_path / "m.oddrows", tmp_path / "r.html"
    options = ["--query", "sizes", "--method", "gamma"]
    assert main(["scan", server, *options, "--report", str(report)]) == 0
    assert main(["fit", server, *options, "--model", str(model)]) == 0
    scan = oddrows.scan(server, method="gamma")
    assert scan.is_outlier[-1]
    texts = [report.read_text(), scan.command, scan.source, repr(scan)]
    with zipfile.ZipFile(model) as archive:
        texts += [archive.read(name).decode("latin-1") for name in archive.namelist()]
    for url in (
        server.replace("ann:", "ann:x"),
        server + "x",
        server.replace("postgresql", "nosuch"),
    ):
        assert main(["scan", url, *options]) == 2
        with pytest.raises(InputError) as error:
            oddrows.scan(url)
        texts.append(str(error.value))
    assert main(["scan", server, "--unknown", server]) == main(["scan", server, "-o", server]) == 2
    assert PASSWORD not in "".join([*texts, *capsys.readouterr()])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("mysql://ann:p@s/s#w:d@db:3306/shop", "mysql://ann:***@db:3306/shop"),
        ("see mssql+pyodbc://ann@corp:two words@db/x", "see mssql+pyodbc://ann@corp:***@db/x"),
        ("https://h/t.csv?v=1&X-Amz-Signature=ab", "https://h/t.csv?v=1&X-Amz-Signature=***"),
        ("tcp://scheduler:8786 for ann@corp", "tcp://scheduler:8786 for ann@corp"),
        ("C:/data/a@b.csv", "C:/data/a@b.csv"),
    ],
)
def test_redaction(text, expected):
    assert redacted(text) == expected


def test_pieces_of_a_password_that_a_library_quotes_are_redacted():
    assert redacted("no host 'horse@db'", "mysql://ann:red@horse@db/x") == "no host '***@db'"


@pytest.mark.parametrize(
    ("module", "url", "extra"),
    [
        ("sqlalchemy", "postgresql://127.0.0.1/x", "postgres"),
        ("psycopg", "postgres://127.0.0.1/x", "postgres"),
        ("sqlalchemy", "mysql://127.0.0.1/x", "database"),
        ("fsspec.core", "s3://tables/t.csv", "s3"),
    ],
)
def test_a_missing_package_is_named_with_its_command(module, url, extra, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=rf'pip install "oddrows\[{extra}\]"'):
        oddrows.scan(url)


@pytest.fixture(scope="module")
def stored(bucket):
    bucket.pipe("tables/t.csv.gz", gzip.compress(FRAME.write_csv().encode()))
    bucket.pipe("tables/t.xlsx", written(FRAME.write_excel))
    for i, part in enumerate(FRAME.iter_slices(60)):
        bucket.pipe(f"tables/parts/year=202{i}/t.parquet", written(part.write_parquet))
    bucket.pipe("tables/parts/_SUCCESS", b"")


@pytest.mark.usefixtures("stored")
def test_files_folders_and_globs_in_object_storage():
    for key in ("t.csv.gz", "t.xlsx", "parts", "parts/", "parts/*/*.parquet"):
        table = oddrows.scan(f"s3://tables/{key}", method="gamma").table
        assert table["a", "b"].equals(FRAME)
        assert ("year" in table.columns) == key.startswith("parts")
    with pytest.raises(InputError, match=r"s3://tables/none\.csv: there is no such file"):
        oddrows.scan("s3://tables/none.csv")
    with pytest.raises(InputError) as error:
        oddrows.scan(f"s3://key:{PASSWORD}@tables/t.csv")
    assert PASSWORD not in str(error.value)


def test_a_file_on_a_web_server(tmp_path):
    FRAME.write_csv(tmp_path / "t.csv")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as web:
        Thread(target=web.serve_forever).start()
        try:
            table = read_table(f"http://127.0.0.1:{web.server_port}/t.csv?token={PASSWORD}")
            with pytest.raises(InputError, match=r"token=\*\*\*: there is no such file"):
                read_table(f"http://127.0.0.1:{web.server_port}/none.csv?token={PASSWORD}")
        finally:
            web.shutdown()
    assert (table.source, len(table)) == ("t.csv", len(FRAME))


@pytest.fixture(scope="module")
def client(stored):
    """Its worker is a process of its own, which inherits the settings for the local S3 server."""
    with local_cluster(n_workers=1) as cluster, Client(cluster, set_as_default=False) as client:
        yield client


@pytest.mark.parametrize("kind", ["s3", "server", "sqlite", "delta"])
def test_a_cluster_gives_the_same_scores(kind, client, request, tmp_path):
    if kind == "delta":
        deltalake.write_deltalake(source := tmp_path / "delta", FRAME)
    else:
        source = "s3://tables/parts" if kind == "s3" else request.getfixturevalue(kind)
    options = {"method": "gamma", "columns": ["a", "b"], "top": 2}
    oddrows.scan(source, cluster=client, output=tmp_path / "out", **options)
    found, expected = pl.read_parquet(tmp_path / "out"), oddrows.scan(FRAME, **options)
    assert_array_equal(found["a"], FRAME["a"])
    assert_allclose(found["outlier_score"], expected.scores)
