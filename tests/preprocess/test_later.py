import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from oddrows import AutoDetector, KNNDetector
from oddrows.persistence.serialiser import to_plain
from oddrows.preprocess.encoder import Encoder
from oddrows.table.adapters import as_table
from tests.restoring import restore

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
    assert len(encoder.columns[0].later_range.seen) == 1_000
    assert_array_equal(encoder.encode(table).values, values)


def periods(values, rng, name):
    cells = np.repeat(values, 200)
    return pl.DataFrame({name: cells, "load": rng.normal(50, 5, len(cells))})


@pytest.mark.parametrize(
    ("name", "history", "later", "absurd"),
    [
        ("month", [1, 2], 3, 14),
        ("order_month", [10, 11, 12], 1, 40),
        ("week_no", [7, 8, 9], 10, 99),
        ("WeekOfPurchase", [227, 228, 229], 230, 900),
        ("day_of_year", [40, 41, 42], 43, 400),
        ("year", [2021, 2022, 2023], 2024, 2204),
        ("period", [202311, 202312], 202401, 302401),
        ("order_date", [45290, 45291, 45292], 45330, 54330),
        ("month", ["January", "February"], "March", "Mrach"),
        ("when", ["2024-Q1", "2024-Q2"], "2024-Q3", "later"),
    ],
)
def test_the_next_period_flags_nothing_and_an_absurd_one_does(name, history, later, absurd, rng):
    training = periods(history, rng, name)
    detector = KNNDetector().fit(training)
    assert_array_equal(detector.outlier_score(training), detector.outlier_scores_)
    assert detector.assess(periods([later], rng, name)).is_outlier.mean() < 0.03
    assert not np.isnan(detector.encode(periods([absurd], rng, name))).any()


def test_a_rising_counter_moves_on_and_a_sorted_measurement_does_not(rng):
    counters = {"kwh": rng.uniform(1, 9, 1_000), "meter": rng.exponential(5, 1_000)}
    counters = pl.DataFrame(counters).select(pl.all().cum_sum())
    sizes = {"size": np.sort(rng.gamma(30, 1, 600)), "width": np.sort(rng.uniform(0, 80, 600))}
    encoder, _ = Encoder.fit(as_table(counters[:600].with_columns(**sizes)))
    new = encoder.encode(as_table(counters[600:].with_columns(size=90.0, width=90.0)))
    assert np.isnan(new.values).mean(axis=0).tolist() == [1, 1, 0, 0]


def test_an_amount_for_a_period_is_no_period(rng):
    amounts = {name: rng.integers(1, 7, 100) for name in ("visits_per_month", "months", "month")}
    encoder, _ = Encoder.fit(as_table(amounts))
    assert [column.name for column in encoder.columns if column.later_range] == ["month"]


def test_the_users_array_is_left_as_it_was(rng):
    detector = KNNDetector().fit(periods([1.0, 2.0], rng, "month").to_pandas())
    new = periods([3.0], rng, "month").to_pandas()
    detector.assess(new)
    assert (new["month"] == 3).all()


def test_a_later_row_gets_a_month_day_and_date_that_agree(rng):
    def hours(start, stop):
        at = pl.Series(START.astype("M8[ms]") + np.arange(start, stop).astype("m8[h]"))
        calendar = {"month": at.dt.month(), "day": at.dt.day(), "hour": at.dt.hour(), "at": at}
        return pl.DataFrame(calendar | {"load": rng.normal(size=len(at))})

    detector = AutoDetector().fit(hours(0, 60 * 24))
    assert detector.assess(hours(60 * 24, 91 * 24)).is_outlier.mean() < 0.02


def test_after_two_months_the_default_flags_next_to_nothing_in_the_third(rng):
    detector = AutoDetector().fit(periods([1, 2] * 10, rng, "month"))
    assert detector.assess(periods([3] * 10, rng, "month")).is_outlier.mean() < 0.01
