from datetime import datetime

import numpy as np
import pytest

from oddrows.preprocess.encoder import Encoder
from oddrows.table.adapters import as_table


def column_of(name, cells):
    encoder, encoded = Encoder.fit(as_table({name: cells}))
    return encoder.columns[0], encoded.values[:, 0]


def test_a_spreadsheets_days_are_dates_under_a_plain_name():
    column, values = column_of("Sale Date", 45352 + np.arange(60) % 40)
    assert column.decode(values[0]) == datetime(2024, 3, 1)


@pytest.mark.parametrize("name", ["sales_to_date", "candidate", "time", "salary"])
def test_amounts_of_that_size_stay_numbers(name):
    assert column_of(name, 45352 + np.arange(60) % 40)[0].kind == "number"


def test_thousands_beside_millions_are_in_no_wrong_unit(rng):
    cells = [f"{size:.1f}{'KM'[i % 3 == 0]}" for i, size in enumerate(rng.uniform(100, 900, 90))]
    assert not np.isnan(column_of("views", cells)[1]).any()
