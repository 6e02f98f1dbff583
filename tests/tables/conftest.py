import csv
from pathlib import Path

import polars as pl
import pytest

ORDERS = Path(__file__).parents[2] / "examples" / "orders.csv"


@pytest.fixture(scope="session")
def orders_path():
    return ORDERS


@pytest.fixture
def order_rows():
    """The header and the rows as text: an id, a name, a date, a category and three numbers."""
    with ORDERS.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


@pytest.fixture
def orders():
    """The same, typed."""
    return pl.read_csv(ORDERS, try_parse_dates=True)


@pytest.fixture
def saved(tmp_path):
    """Saves text or bytes, and gives the path."""

    def save(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save
