import pytest
from matplotlib import pyplot

from oddrows.plots.drawing.frame import blank_axes


@pytest.fixture
def ax():
    return blank_axes()


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    pyplot.close("all")
