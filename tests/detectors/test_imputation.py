import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_wine
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.preprocessing import scale

from oddrows import InputError, impute
from oddrows.methods.forest import imputation
from tests.reference import forest as reference


def test_a_round_is_the_proximity_weighted_mean_or_vote(rng, monkeypatch):
    values = np.column_stack([rng.normal(size=(30, 2)), rng.integers(3, size=30)])
    values[rng.random(values.shape) < 0.15] = np.nan
    categorical, seen, find = np.array([False, False, True]), [], imputation._leaves
    monkeypatch.setattr(imputation, "_leaves", lambda *a: seen.append(find(*a)) or seen[-1])
    filled = imputation.impute_cells(values, categorical, np.zeros(30, int), np.copy, 1, 0, 1)
    assert_allclose(filled, reference.filled_once(values, categorical, seen[0]))


@pytest.mark.parametrize("target", ["classes", "numbers", "none"])
def test_it_beats_medians_and_nearest_neighbours(target, rng):
    X, y = load_wine(return_X_y=True)
    X, y = scale(X), {"classes": y, "numbers": y + rng.random(len(y)), "none": None}[target]
    gappy = np.where(rng.random(X.shape) < 0.1, np.nan, X)
    filled = impute(gappy, y)
    assert_array_equal(filled[gappy == gappy], X[gappy == gappy])
    for peer in (SimpleImputer(strategy="median"), KNNImputer()):
        assert np.std(filled - X) < np.std(peer.fit_transform(gappy) - X)
    assert_allclose(impute(gappy[::-1], y if y is None else y[::-1])[::-1], filled)


def two_kinds():
    day = [datetime.date(2024, 1, 1), datetime.date(2024, 7, 1)]
    whole = {
        "id": [f"A{row:03}" for row in range(60)],
        "mass": [1.5, 9.5] * 30,
        "legs": [2, 4] * 30,
        "kind": ["hen", "cow"] * 30,
        "flies": [True, False] * 30,
        "seen": day * 30,
        "farm": ["north"] * 60,
    }
    gappy = {name: list(cells) for name, cells in whole.items()}
    for row, name in enumerate(list(whole)[1:]):
        gappy[name][row] = None
    return whole, gappy


def test_the_same_kind_of_table_comes_back_with_its_types():
    whole, gappy = two_kinds()
    types = {"legs": "Int32", "kind": "category", "flies": "boolean", "seen": "datetime64[s]"}
    frame, wanted = (pd.DataFrame(t, index=[7] * 60).astype(types) for t in (gappy, whole))
    pd.testing.assert_frame_equal(impute(frame), wanted)
    assert frame.isna().sum().sum() == 6
    for kind in (pl.DataFrame, pa.table):
        table = kind(gappy)
        filled = impute(table)
        assert (type(filled), filled.schema) == (type(table), table.schema)
        assert (
            pl.DataFrame(filled).with_columns(pl.col("mass").round(6)).equals(pl.DataFrame(whole))
        )
        assert table.equals(kind(gappy))


def test_arrays_lists_empty_rows_and_empty_columns():
    X = np.tile(np.array([[1, 10, np.nan], [2, 20, np.nan]], np.float32), (20, 1))
    X[0, 1], X[1] = np.nan, np.nan
    filled = impute(X)
    assert (filled.dtype, filled[0, 1]) == (np.float32, pytest.approx(10))
    assert_array_equal(np.isnan(filled), np.tile([False, False, True], (40, 1)))
    assert impute(pd.Series([1, None, 3])).equals(pd.Series([1.0, 2, 3]))
    assert impute([[1, 2], [1, None], [1.1, 2]])[1, 1] == pytest.approx(2)


def test_invalid_cells_and_the_label_column_stay_as_they_are(rng):
    sizes = [f"{size:.2f}" for size in rng.random(80)]
    frame = pd.DataFrame({"size": ["big", None, *sizes[2:]], "y": [None, "a", "b", "a"] * 20})
    filled = impute(frame.assign(x=rng.random(80)), "y")
    assert (filled["size"][0], filled["y"].isna().sum()) == ("big", 20)
    assert filled["size"][1] in sizes


def test_bad_parameters_are_named():
    with pytest.raises(InputError, match="n_iter"):
        impute([[1], [2]], n_iter=0)
    with pytest.raises(InputError, match="2 rows but 3 labels"):
        impute([[1], [2]], [0, 1, 0])
