import subprocess
import sys
from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from oddrows.errors import CellTypeError, InputError, TooLargeError
from oddrows.preprocess.encoder import Encoder
from oddrows.table.adapters import as_table


def encoded(data):
    return Encoder.fit(as_table(data))[1].values


def test_a_float_array_is_neither_copied_nor_written_to(rng):
    rows = rng.normal(size=(20, 3))
    rows.flags.writeable = False
    assert encoded(rows) is rows


def test_a_float_array_does_not_import_polars():
    script = (
        "import sys, numpy; from oddrows.preprocess.encoder import Encoder;"
        "from oddrows.table.adapters import as_table; table = as_table(numpy.eye(3));"
        "Encoder.fit(table)[0].encode(table); sys.exit('polars' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


CELLS = [[1.0, 2.0], [3.0, np.nan], [4.0, 7.0]]


@pytest.mark.parametrize(
    "data",
    [
        CELLS,
        [(1, 2), (3, None), (4, 7)],
        np.array(CELLS, dtype=object),
        np.array(CELLS, dtype=">f4", order="F"),
        np.array([["1", "2"], ["3", ""], ["4", "7"]]),
        np.array([[b"1", b"2"], [b"3", b"NA"], [b"4", b"7"]]),
        np.ma.masked_equal([[1, 2], [3, -9], [4, 7]], -9),
        np.array([tuple(row) for row in CELLS], dtype=[("a", float), ("b", float)]),
        {"a": [1, 3, 4], "b": [2, None, 7]},
        [{"a": 1, "b": 2}, {"a": 3}, {"b": 7, "a": 4}],
        pd.DataFrame(CELLS),
        pd.DataFrame(CELLS).convert_dtypes(),
        pd.DataFrame(CELLS).convert_dtypes(dtype_backend="pyarrow"),
        pd.DataFrame(CELLS).astype(pd.SparseDtype(float)),
        pd.DataFrame({"a": [1, "3", Decimal(4)], "b": [2.0, pd.NA, "7"]}),
        pd.DataFrame(CELLS, columns=["a", "a"]),
        pd.DataFrame(CELLS, columns=[2023, 2024]),
        pd.DataFrame(CELLS, columns=pd.MultiIndex.from_tuples([("a", 1), ("a", 2)])),
        sparse.csr_array(CELLS),
        sparse.coo_matrix(CELLS),
        pl.LazyFrame(CELLS, orient="row"),
        pa.table([[1, 3, 4], [2, None, 7]], names=["a", "a"]),
        pa.record_batch([[1, 3, 4], [2, None, 7]], names=["a", "b"]),
    ],
    ids=lambda data: type(data).__name__,
)
def test_every_kind_of_table_gives_the_same_matrix(data):
    values = encoded(data)
    assert_array_equal(values, CELLS)
    assert values.flags.c_contiguous
    assert values.dtype == np.float64


@pytest.mark.parametrize(
    ("data", "error", "message"),
    [
        (np.arange(5.0), InputError, "Reshape your data"),
        (np.zeros((2, 2, 2)), InputError, "2 dimensions"),
        (np.zeros((3, 0)), InputError, "0 feature"),
        (np.eye(2) * 1j, InputError, "Complex data"),
        (sparse.coo_array((10**6, 1_000)), TooLargeError, "100,000,000 cells"),
        ([[1, 2], [3]], InputError, "differ in length"),
        ({"a": [1, 2], "b": [1, 2, 3]}, InputError, "not a table"),
        ("data.csv", InputError, "oddrows.scan"),
        (np.array([[1, 2], [3, {}]], dtype=object), CellTypeError, "Row 1, column 1 holds a dict"),
        (np.zeros((1, 50_001)), TooLargeError, "limit is 50,000"),
    ],
)
def test_what_is_no_table_is_refused_with_the_cause(data, error, message):
    with pytest.raises(error, match=message):
        as_table(data)


def test_nested_columns_are_carried_along():
    columns = {"x": [1.0, 2.5, 4.0], "tags": [["a"], [], None], "more": [{"k": 1}] * 3}
    for data in (pd.DataFrame(columns), pl.DataFrame(columns), pa.table(columns)):
        table = as_table(data)
        assert Encoder.fit(table)[0].left_out == dict.fromkeys(["tags", "more"], "lists or objects")
        assert table.text_rows([0]) == [["1", "['a']", "{'k': 1}"]]


def test_columns_are_found_by_name_loose_name_or_position():
    table = as_table(pd.DataFrame([[1, 2, 3, 4]], columns=["Net weight", "a", "A", "0"]))
    asked = ["net_weight ", "A", 1, -1, "0", "2"]
    assert [table.find(column) for column in asked] == ["Net weight", "A", "a", "0", "0", "A"]
    with pytest.raises(InputError, match="Did you mean 'Net weight'"):
        table.find("net wieght")


def test_cells_keep_their_own_types_through_take_and_drop():
    frame = pd.DataFrame({"key": [2**53 + 1, 5], "x": [0.5, np.nan], "y": [1, 2]}, index=[7, 9])
    table = as_table(frame).drop("y").take([1, 0])
    assert table.text_rows([0, 1]) == [["5", ""], ["9007199254740993", "0.5"]]
    assert table.column("key").tolist() == [5, 2**53 + 1]
    assert as_table({"on": [date(2024, 1, 2)]}).text_rows([0]) == [["2024-01-02"]]
