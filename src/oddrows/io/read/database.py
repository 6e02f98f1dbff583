"""The rows of a query. SQLite is built in, and any other database is reached by SQLAlchemy."""

import re
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from oddrows.errors import InputError, first_line
from oddrows.io.extras import missing_extra, optional_module
from oddrows.redaction import redacted
from oddrows.table.frames import from_rows
from oddrows.table.limits import check_width
from oddrows.table.table import Table
from oddrows.text import listed, printable

_BATCH_CELLS = 500_000
_TABLES = (
    "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite%'"
)


def read_sqlite(path: Path, query: str | None) -> Iterator[Table]:
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database:
            names = [name for (name,) in database.execute(_TABLES)]
            cursor = database.execute(_statement(query, names, _sqlite_name))
            columns = [column[0] for column in cursor.description or ()]
            yield from _batches(columns, cursor.fetchmany)
    except sqlite3.Error as error:
        raise InputError(f"{printable(error, 300)}.") from None


def read_database(url: str, query: str | None) -> Iterator[Table]:
    """In one transaction that is never committed, and which PostgreSQL also keeps read-only."""
    is_postgres = url.lower().startswith("postgres")
    extra = "postgres" if is_postgres else "database"
    sqlalchemy = optional_module("sqlalchemy", "reading a database", extra)
    address = re.sub("(?i)^postgres(ql)?:", "postgresql+psycopg:", url)
    try:
        engine = sqlalchemy.create_engine(address, poolclass=sqlalchemy.NullPool)
        with engine.connect().execution_options(postgresql_readonly=True) as database:
            if engine.driver == "psycopg":
                _keep_far_dates(database.connection.driver_connection)
            about = sqlalchemy.inspect(database)
            # MySQL can be reached with no database chosen, and then has no tables to list.
            is_chosen = about.default_schema_name or engine.url.database
            names = about.get_table_names() + about.get_view_names() if is_chosen else []
            query = _statement(query, names, engine.dialect.identifier_preparer.quote)
            options = {"stream_results": True, "no_parameters": True}
            result = database.exec_driver_sql(query, execution_options=options)
            yield from _batches(list(result.keys()), result.fetchmany)
    except InputError:
        raise
    except ImportError as error:
        if error.name == "psycopg":
            raise missing_extra("reading PostgreSQL", extra) from None
        raise InputError(f"its driver is missing: pip install {error.name}") from None
    except (sqlalchemy.exc.SQLAlchemyError, ValueError) as error:
        cause = first_line(redacted(getattr(error, "orig", None) or error, url))
        raise InputError(f"{printable(cause, 300)}.") from None


def _statement(query: str | None, tables: list[str], quote: Callable[[str], str]) -> str:
    """A query may be a table's name, and may be left out if there is only one table."""
    if query is None and len(tables) != 1:
        held = f"it has the tables {listed(tables)}" if tables else "it has no table"
        raise InputError(f"{held}. Give --query, with a table's name or a SELECT statement.")
    query = (query or tables[0]).strip()
    if query in tables:
        return f"SELECT * FROM {quote(query)}"
    return f"SELECT * FROM {query}" if re.fullmatch(r"[\w.]+", query) else query


def _sqlite_name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _batches(names: list[str], fetch: Callable[[int], Any]) -> Iterator[Table]:
    if not names:
        raise InputError("the query gives no rows. Give a SELECT statement.")
    check_width(len(names))
    rows = fetch(size := 1 + _BATCH_CELLS // len(names))
    yield Table.of_typed(from_rows(names, rows))
    while rows := fetch(size):
        yield Table.of_typed(from_rows(names, rows))


def _keep_far_dates(connection: Any) -> None:
    """psycopg refuses a whole result for one date that Python cannot hold, such as infinity."""
    import psycopg

    for name in ("date", "timestamp", "timestamptz"):
        usual = connection.adapters.get_loader(
            connection.adapters.types[name].oid, psycopg.pq.Format.TEXT
        )

        class Loader(psycopg.adapt.Loader):
            def __init__(self, oid: int, context: Any = None, usual: Any = usual) -> None:
                super().__init__(oid, context)
                self._usual = usual(oid, context)

            def load(self, data: Any) -> Any:
                try:
                    return self._usual.load(data)
                except psycopg.DataError:
                    return bytes(data).decode()

        connection.adapters.register_loader(name, Loader)
