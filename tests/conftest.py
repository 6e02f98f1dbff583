import csv
import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import HealthCheck, settings

import oddrows

ROOT = Path(__file__).parents[1]
ORDERS = ROOT / "examples" / "orders.csv"

settings.register_profile(
    "quick",
    derandomize=True,
    max_examples=25,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def detector_type(request):
    return getattr(oddrows, request.param)


@pytest.fixture(scope="session")
def expected():
    """Reference values from R, SciPy and libsvm, by file name."""
    files = (ROOT / "tests" / "expected").glob("*.json")
    return {file.stem: json.loads(file.read_text()) for file in files}


@pytest.fixture(scope="session")
def davis_path():
    return ROOT / "examples" / "davis.csv"


@pytest.fixture
def davis(davis_path):
    """Weight and height of 200 people. Row 11 has the two swapped."""
    return np.loadtxt(davis_path, delimiter=",", skiprows=1, usecols=(1, 2))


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
