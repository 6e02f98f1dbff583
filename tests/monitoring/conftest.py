from datetime import date

import pytest

import oddrows
from examples.deliveries.make import deliveries


@pytest.fixture(scope="session")
def history():
    return deliveries(2_000, date(2025, 1, 1), 59, seed=1)


@pytest.fixture(scope="session")
def week():
    """The next week's deliveries, with nothing wrong."""
    return deliveries(300, date(2025, 3, 3), 7, seed=2)


@pytest.fixture(scope="session")
def fitted(history):
    return oddrows.AutoDetector().fit(history)


@pytest.fixture(scope="session")
def model(fitted, tmp_path_factory):
    path = tmp_path_factory.mktemp("check") / "deliveries.model"
    oddrows.save(fitted, path)
    return path
