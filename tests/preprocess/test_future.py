import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from oddrows import AutoDetector
from oddrows.persistence.serialiser import restore, to_plain
from oddrows.preprocess.encoder import Encoder
from oddrows.table.table import as_table

START = np.datetime64("2024-01-01")


def daily(days, rng):
    return pl.DataFrame({"day": START + np.asarray(days), "load": rng.normal(size=len(days))})


@pytest.mark.parametrize("wild", [[], [130], [465, 466], [40_000] * 10])
def test_later_dates_are_missing_and_training_rows_are_read_as_before(wild, rng):
    training = as_table(daily([*range(100), *wild], rng))
    encoder, (values, _, _) = Encoder.fit(training)
    encoder = restore(Encoder, to_plain(encoder))
    assert_array_equal(encoder.encode(training).values, values)
    new = encoder.encode(as_table(daily([100, 400, 1_100, -5, 50, 1_300], rng)))
    assert np.isnan(new.values[:, 0]).tolist() == [True] * 3 + [False] * 3
    assert new.invalid is None


@pytest.mark.parametrize("columns", [["day", "load"], ["day"]])
def test_the_next_days_are_not_flagged_and_absurd_dates_are(columns, rng):
    detector = AutoDetector().fit(daily(range(300), rng)[columns])
    scores, flags, *_ = detector.assess(daily([*range(300, 500), -9_000, 90_000], rng)[columns])
    assert np.isfinite(scores).all()
    assert flags[:-2].mean() < 0.03
    assert flags[-2:].all()


def test_a_long_table_saves_few_dates():
    moments = START + np.arange(200_000).astype("m8[s]").astype("m8[ms]")
    table = as_table(pl.DataFrame({"at": moments}))
    encoder, (values, _, _) = Encoder.fit(table)
    assert len(encoder.columns[0].future.seen) == 1_000
    assert_array_equal(encoder.encode(table).values, values)
