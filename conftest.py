import pytest

from oddrows.detectors.core.registry import METHODS

collect_ignore = ["src/oddrows/__main__.py"]  # importing it runs the command


@pytest.fixture(autouse=True)
def _forget_registered_detectors():
    """For the tests, and for the examples in docstrings."""
    built_in = set(METHODS)
    yield
    for name in set(METHODS) - built_in:
        del METHODS[name]
