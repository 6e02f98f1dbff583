import numpy as np
import polars as pl
import pytest
from distributed import Client

from oddrows.cluster.workers import local_cluster


@pytest.fixture(scope="session")
def client():
    with (
        local_cluster(n_workers=2, memory_limit="2GB") as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def split(tmp_path):
    """Write a frame as a new folder of files, cut at the given rows."""

    def write(frame, *cuts, suffix="parquet"):
        folder = tmp_path / f"table-{len(list(tmp_path.iterdir()))}"
        folder.mkdir()
        for i, (start, stop) in enumerate(zip([0, *cuts], [*cuts, len(frame)], strict=True)):
            getattr(frame[start:stop], f"write_{suffix}")(folder / f"part.{i}.{suffix}")
        return folder

    return write


@pytest.fixture
def make_table(rng):
    """Positive numbers in two classes, with gaps, an empty row, an infinity and a far row."""

    def make(n_rows):
        is_big = rng.random(n_rows) < 0.4
        values = rng.gamma(30, 1, (n_rows, 3)) + 25 * is_big[:, None]
        values[rng.random(values.shape) < 0.01] = np.nan
        values[5], values[6, 1], values[-3] = np.nan, np.inf, [30, 400, 30]
        frame = pl.DataFrame(values, schema=["a", "b", "c"]).fill_nan(None)
        return frame.with_columns(kind=pl.Series(np.where(is_big, "big", "small")))

    return make
