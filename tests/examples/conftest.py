import pytest
from matplotlib import pyplot


@pytest.fixture(autouse=True)
def _in_a_temporary_folder(tmp_path, monkeypatch):
    """The examples save their pictures under the working folder."""
    monkeypatch.chdir(tmp_path)
    yield
    pyplot.close("all")
